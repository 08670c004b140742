//! How much of a tunnel's config some rules take.

use std::{
    io,
    iter::Sum,
    ops::{Add, AddAssign},
};

use serde::Serialize;

use super::rule::Rule;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub rules: usize,
    /// As JSON.
    pub bytes: usize,
    /// Users' expressions, once their repeats are expanded. cloudflared runs them all on each request.
    pub expressions: usize,
}

impl Size {
    pub fn of(rule: &Rule) -> Self {
        Self {
            rules: 1,
            bytes: json_length(rule) + ",".len(),
            expressions: 0,
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            rules: self.rules + other.rules,
            bytes: self.bytes + other.bytes,
            expressions: self.expressions + other.expressions,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// The length of a value's compact JSON, with every character escaped that Go's or another encoder may
/// escape, since Cloudflare does not say how it measures.
pub fn json_length(value: &(impl Serialize + ?Sized)) -> usize {
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).ok();
    counter.0
}

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const ESCAPE: usize = r"\u0026".len();
        for byte in bytes {
            self.0 += match byte {
                b'&' | b'<' | b'>' => ESCAPE,
                0x00..0x80 => 1,
                // These continue a character, and the next two start one.
                0x80..0xC0 => 0,
                0xC0..0xF0 => ESCAPE,
                0xF0.. => 2 * ESCAPE,
            };
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_allows_for_the_widest_spelling() {
        let widest = r#""a\\\u0026\u00e9\ud83d\ude00""#;
        assert_eq!(json_length("a\\&é😀"), widest.len());
    }
}
