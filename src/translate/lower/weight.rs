//! What a table takes of its Secret. That is known only once it is packed, so it is measured, and then
//! shared out by what each rule adds to the packed stream.

use std::{
    io::{self, Write},
    sync::Arc,
};

use flate2::{Compression, write::DeflateEncoder};
use serde::Serialize;

use crate::{
    cloudflared::json_length,
    routing::{
        Table,
        parcel::{MOST_UNPACKED, Parcel},
    },
};

/// A Secret holds 1 MiB. The rest is for hostnames that are moving away.
pub const MOST_PACKED: usize = 900_000;

/// Text that packs better than this counts as if it did not, so that a proxy can unpack all that fits.
const BEST_RATIO: usize = MOST_UNPACKED >> 20;

/// The bytes that each of the table's rules takes, if together they are too many.
pub fn shares_if_too_large(table: &Table) -> io::Result<Option<Vec<usize>>> {
    let unpacked = json_length(table);
    if unpacked <= MOST_PACKED {
        return Ok(None);
    }
    let parcel = Parcel {
        revision: 0,
        table: Arc::new(table.clone()),
    };
    let total = parcel.encode()?.len().max(unpacked / BEST_RATIO);
    if total <= MOST_PACKED {
        return Ok(None);
    }
    let additions = additions(table)?;
    let sum = additions.iter().sum::<usize>().max(1);
    let share = |addition: usize| (addition * total).div_ceil(sum);
    Ok(Some(additions.into_iter().map(share).collect()))
}

/// A hostname is counted with its first rule.
fn additions(table: &Table) -> io::Result<Vec<usize>> {
    let mut stream = DeflateEncoder::new(io::sink(), Compression::default());
    let mut additions = Vec::with_capacity(table.rules.len());
    for rule in &table.rules {
        additions.push(add(&mut stream, rule)?);
    }
    for host in &table.hosts {
        if let Some(first) = host.entries.first() {
            additions[first.rule] += add(&mut stream, host)?;
        }
    }
    Ok(additions)
}

fn add(stream: &mut DeflateEncoder<io::Sink>, value: &impl Serialize) -> io::Result<usize> {
    let (before, json) = (stream.total_out(), serde_json::to_vec(value)?);
    stream.write_all(&json)?;
    stream.flush()?;
    let packed = (stream.total_out() - before) as usize;
    Ok(packed.max(json.len() / BEST_RATIO))
}
