//! The users of a basic login, from a Secret.

use std::sync::Arc;

use super::ask::UserFormat;
use crate::{
    api::secret::SecretContent,
    routing::users::{PasswordHash, Users},
};

const KEY: &str = "auth";

#[derive(Clone, Default)]
pub struct UserList {
    pub users: Arc<Users>,
    /// Why some entry admits nobody. It quotes nothing of the Secret.
    pub fault: Option<String>,
}

pub fn read(secret: &SecretContent, format: UserFormat) -> Result<UserList, String> {
    let list = match format {
        UserFormat::File => htpasswd(
            secret
                .get(KEY)
                .ok_or(format!("it has no text in the key {KEY}"))?,
        ),
        UserFormat::Map => {
            let entries = secret
                .keys()
                .map(|user| (user, secret.get(user).unwrap_or_default()));
            collect((1..).zip(entries), "key")
        }
    };
    match (list.users.is_empty(), &list.fault) {
        (true, Some(fault)) => Err(fault.clone()),
        (true, None) => Err("it has no user".to_owned()),
        (false, _) => Ok(list),
    }
}

fn htpasswd(text: &str) -> UserList {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let entries = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    collect(
        entries.map(|(number, line)| (number, line.split_once(':').unwrap_or((line, "")))),
        "line",
    )
}

/// A user's first entry counts, up to a further colon.
fn collect<'a>(entries: impl Iterator<Item = (usize, (&'a str, &'a str))>, unit: &str) -> UserList {
    let (mut users, mut seen, mut fault) = (Users::new(), foldhash::HashSet::default(), None);
    for (number, (user, rest)) in entries.filter(|(_, (user, _))| seen.insert(*user)) {
        let (hash, _) = rest.split_once(':').unwrap_or((rest, ""));
        match PasswordHash::parse(hash.trim()) {
            Ok(hash) => users.extend([(user.to_owned(), hash)]),
            Err(why) => fault = fault.or(Some(format!("{unit} {number} admits nobody, as {why}"))),
        }
    }
    UserList {
        users: users.into(),
        fault,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_has_the_same_users() {
        let clean = htpasswd("ann:{PLAIN}a\nbob:{PLAIN}b\n");
        let saved = htpasswd(
            "\u{feff}# staff\r\nann:{PLAIN}a:Ann\r\n\r\nbob:{PLAIN}b \r\nann:{PLAIN}other",
        );
        assert_eq!(
            (saved.users.len(), &saved.users, saved.fault),
            (2, &clean.users, None)
        );
    }

    #[test]
    fn a_user_who_was_locked_stays_so_and_the_fault_quotes_nothing() {
        let list = htpasswd("bob:{PLAIN}b\nann:hush\nann:{PLAIN}a");
        assert_eq!(Vec::from_iter(list.users.keys()), ["bob"]);
        assert!(
            list.fault
                .is_some_and(|it| it.starts_with("line 2") && !it.contains("hush"))
        );
    }
}
