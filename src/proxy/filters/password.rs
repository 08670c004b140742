//! Whether a password fits a hash of htpasswd's.

use aws_lc_rs::{
    constant_time::verify_slices_are_equal,
    digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN, digest},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use md5::{Digest, Md5};
use sha_crypt::{PasswordVerifier, ShaCrypt};

use crate::routing::users::{HashMethod, PasswordHash};

const CRYPT_DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The bytes of an MD5 sum, in the groups that crypt spells them in.
const SPELLING: [&[usize]; 6] = [
    &[0, 6, 12],
    &[1, 7, 13],
    &[2, 8, 14],
    &[3, 9, 15],
    &[4, 10, 5],
    &[11],
];

pub fn fits(hash: &PasswordHash, password: &[u8]) -> bool {
    let text = &*hash.text;
    let is_same = |one: &[u8], other: &[u8]| verify_slices_are_equal(one, other).is_ok();
    let (_, unmarked) = text.split_once('}').unwrap_or_default();
    match hash.method {
        HashMethod::Bcrypt => bcrypt::verify(password, text).unwrap_or(false),
        HashMethod::ShaCrypt => ShaCrypt::default().verify_password(password, text).is_ok(),
        HashMethod::Md5Crypt => match text.split('$').collect::<Vec<_>>()[..] {
            [_, mark, salt, sum] => {
                is_same(&md5_crypt(password, mark, salt.as_bytes()), sum.as_bytes())
            }
            _ => false,
        },
        HashMethod::Sha1 => {
            let stored = STANDARD.decode(unmarked).unwrap_or_default();
            let Some((sum, salt)) = stored.split_at_checked(SHA1_OUTPUT_LEN) else {
                return false;
            };
            let own = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[password, salt].concat());
            is_same(own.as_ref(), sum)
        }
        HashMethod::Plain => is_same(unmarked.as_bytes(), password),
    }
}

/// FreeBSD's `$1$`. Apache's `$apr1$` differs only in its mark.
fn md5_crypt(password: &[u8], mark: &str, salt: &[u8]) -> Vec<u8> {
    let md5 = |parts: &[&[u8]]| -> [u8; 16] { Md5::digest(parts.concat()).into() };
    let filler = md5(&[password, salt, password])
        .into_iter()
        .cycle()
        .take(password.len());
    let halvings = std::iter::successors(Some(password.len()), |length| Some(length / 2));
    let bits = halvings.take_while(|length| *length > 0);
    let by_length = bits.map(|length| if length % 2 == 1 { 0 } else { password[0] });
    let padding: Vec<u8> = filler.chain(by_length).collect();
    let mut sum = md5(&[password, b"$", mark.as_bytes(), b"$", salt, &padding]);
    for round in 0..1000 {
        let (first, last) = match round % 2 {
            0 => (&sum[..], password),
            _ => (password, &sum[..]),
        };
        let unless_every = |nth: u32, part| if round % nth == 0 { &[][..] } else { part };
        sum = md5(&[
            first,
            unless_every(3, salt),
            unless_every(7, password),
            last,
        ]);
    }
    let spell = |group: &[usize]| {
        let number = group
            .iter()
            .fold(0, |number, at| number << 8 | usize::from(sum[*at]));
        (0..=group.len()).map(move |digit| CRYPT_DIGITS[number >> (6 * digit) & 63])
    };
    SPELLING.into_iter().flat_map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made with OpenSSL and libxcrypt.
    #[test]
    fn each_method_takes_its_password_and_no_other() {
        for text in [
            "$apr1$saltSALT$xoWQQ8qWoqsUGW9Voct0q0",
            "$1$saltSALT$hI99emWDeslqZHhESNM7W1",
            "$5$saltSALT$dOsSRrpVSOGz6h0sN1miHHPWHlNFIQ8m86mLbYqfvb7",
            "$6$saltSALT$Uq6fpqweJRvW42fuHGF9GrMnUXEmHHVXqbzE2X0UzFPLZpy499RBIu/srHUwNqWlK.b04B3rpA1zxuEPj5sb6/",
            "$5$rounds=1000$salt$OxsF5XEztUiYv5FKLzYckRjo.K7V32635be7g/PTPk3",
            "$2y$04$abcdefghijklmnopqrstuudMlcP2ZaJaxscBuBYaIa1WRtvcIXBzK",
            "{SHA}vrNjGoOJnmCae6lIQuG7SQsV5m0=",
            "{SSHA}yNBmtJsa4xNp/K/UbCKj2qs0OO1zYWx0",
            "{PLAIN}a password of over sixteen bytes",
        ] {
            let hash = PasswordHash::parse(text).unwrap();
            assert!(fits(&hash, b"a password of over sixteen bytes"), "{text}");
            assert!(
                !fits(&hash, b"a password of over sixteen byte") && !fits(&hash, b""),
                "{text}"
            );
        }
    }

    #[test]
    fn a_bare_password_and_a_hash_that_takes_too_long_are_refused() {
        for text in [
            "",
            "secret",
            "rl0uE1GgcqZpM",
            "$2y$15$abc",
            "$6$rounds=1000001$a$b",
            "$y$j9T$a$b",
        ] {
            assert!(PasswordHash::parse(text).is_err(), "{text}");
        }
    }
}
