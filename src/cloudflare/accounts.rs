//! Finds a token's account.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Error, ErrorKind, Session};
use crate::api::identity::AccountId;

const ACTION: &str = "find the token's account";

#[derive(Deserialize)]
struct Account {
    id: String,
}

#[derive(Deserialize)]
struct ZoneOwner {
    account: Account,
}

impl Session {
    pub(super) async fn account_path(&self, part: &str) -> Result<String, Error> {
        Ok(format!("/accounts/{}/{part}", self.account().await?))
    }

    /// The account that the credentials name, else the token's only one.
    pub async fn account(&self) -> Result<&AccountId, Error> {
        if let Some(account) = &self.credentials.account {
            return Ok(account);
        }
        let only = &self.shared.only_account;
        only.get_or_try_init(|| self.discover_account()).await
    }

    async fn discover_account(&self) -> Result<AccountId, Error> {
        // `/accounts` answers some good tokens with a refusal or an empty list. Their zones still name the account.
        let mut accounts: Vec<Account> = match self.list(ACTION, "/accounts", &[], 50).await {
            Err(error) if matches!(error.failure, ErrorKind::Refused | ErrorKind::Forbidden) => {
                Vec::new()
            }
            listed => listed?,
        };
        if accounts.is_empty() {
            let zones: Vec<ZoneOwner> = self.list(ACTION, "/zones", &[], 50).await?;
            accounts.extend(zones.into_iter().map(|zone| zone.account));
        }
        let ids: BTreeSet<&str> = accounts.iter().map(|account| account.id.as_str()).collect();
        let (Some(id), 1) = (ids.first(), ids.len()) else {
            let seen = format!("it can see {} accounts", ids.len());
            return Err(Error::new(ErrorKind::AccountUnknown, ACTION, seen));
        };
        AccountId::parse(id).map_err(|why| Error::bad_response(ACTION, why))
    }
}
