//! The users of a basic login, with their passwords as htpasswd stores them.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

/// Each takes about a second.
const HIGHEST_BCRYPT_COST: u32 = 14;
const MOST_SHA_CRYPT_ROUNDS: u32 = 1_000_000;

pub type Users = BTreeMap<String, PasswordHash>;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PasswordHash {
    pub method: HashMethod,
    /// With the mark of its method.
    pub text: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HashMethod {
    Bcrypt,
    ShaCrypt,
    Md5Crypt,
    /// With a salt or without.
    Sha1,
    Plain,
}

impl PasswordHash {
    /// Whether it is made to take long, or has a salt that would.
    pub fn is_slow(&self) -> bool {
        const LONGEST_QUICK: usize = 256;
        !matches!(self.method, HashMethod::Sha1 | HashMethod::Plain)
            || self.text.len() > LONGEST_QUICK
    }

    /// The error does not quote it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let fields: Vec<&str> = text.split('$').collect();
        let at_most = |what: &str, number: &str, most: u32| match number.parse::<u32>() {
            Ok(number) if number <= most => Ok(()),
            _ => Err(format!("its {what} is over {most}")),
        };
        let method = match fields[..] {
            _ if text.starts_with("{SHA}") || text.starts_with("{SSHA}") => HashMethod::Sha1,
            _ if text.starts_with("{PLAIN}") => HashMethod::Plain,
            ["", "2a" | "2b" | "2y", cost, _] => {
                at_most("bcrypt cost", cost, HIGHEST_BCRYPT_COST)?;
                HashMethod::Bcrypt
            }
            ["", "5" | "6", _, _] => HashMethod::ShaCrypt,
            ["", "5" | "6", rounds, _, _] if let Some(rounds) = rounds.strip_prefix("rounds=") => {
                at_most("number of rounds", rounds, MOST_SHA_CRYPT_ROUNDS)?;
                HashMethod::ShaCrypt
            }
            ["", "1" | "apr1", _, _] => HashMethod::Md5Crypt,
            _ => return Err("its password is not hashed in a way that we know".to_owned()),
        };
        Ok(Self {
            method,
            text: text.into(),
        })
    }
}

impl fmt::Debug for PasswordHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.fmt(f)
    }
}

impl TryFrom<String> for PasswordHash {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<PasswordHash> for String {
    fn from(hash: PasswordHash) -> Self {
        hash.text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_hash_of_one_round_is_quick() {
        let is_slow = |text: &str| PasswordHash::parse(text).unwrap().is_slow();
        assert!(!is_slow("{PLAIN}word") && !is_slow("{SSHA}c2FsdA=="));
        assert!(is_slow("$apr1$salt$sum"));
        assert!(is_slow(&format!("{{SSHA}}{}", "A".repeat(1000))));
    }
}
