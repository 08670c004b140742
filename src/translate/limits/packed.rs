//! What a table takes of its Secret, which is known only once it is packed.

use std::io::{self, Write};

use flate2::{Compression, write::DeflateEncoder};
use serde::Serialize;

use crate::routing::versioned::{MOST_UNPACKED, PackedTable};

/// Text that packs better than this counts as if it did not, so that a proxy can unpack all that fits.
const BEST_RATIO: usize = MOST_UNPACKED >> 20;

pub fn packed_size(table: &PackedTable) -> usize {
    table.bytes.len().max(table.unpacked_length / BEST_RATIO)
}

/// Estimates each route's share, by what it adds to one packed stream.
pub struct PackedShares(DeflateEncoder<io::Sink>);

impl Default for PackedShares {
    fn default() -> Self {
        Self(DeflateEncoder::new(io::sink(), Compression::default()))
    }
}

impl PackedShares {
    pub fn add(&mut self, route: &impl Serialize) -> usize {
        let before = self.0.total_out();
        let json = serde_json::to_vec(route).unwrap_or_default();
        // A sink takes everything.
        self.0.write_all(&json).and_then(|()| self.0.flush()).ok();
        ((self.0.total_out() - before) as usize).max(json.len() / BEST_RATIO)
    }
}
