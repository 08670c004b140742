//! What a table takes of its Secret, which is known only once it is packed.

use std::{
    io::{self, Write},
    sync::Arc,
};

use flate2::{Compression, write::DeflateEncoder};
use serde::Serialize;

use super::budget::MOST_PACKED;
use crate::{
    cloudflare::cloudflared::json_length,
    routing::{
        Table,
        versioned::{MOST_UNPACKED, VersionedTable},
    },
};

/// Text that packs better than this counts as if it did not, so that a proxy can unpack all that fits.
const BEST_RATIO: usize = MOST_UNPACKED >> 20;

/// Zero for a table that would fit even unpacked.
pub fn packed_size(table: &Arc<Table>) -> usize {
    let unpacked = json_length(table);
    if unpacked <= MOST_PACKED {
        return 0;
    }
    let packed = VersionedTable {
        revision: 0,
        table: table.clone(),
    }
    .encode();
    packed
        .map_or(unpacked, |packed| packed.len())
        .max(unpacked / BEST_RATIO)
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
