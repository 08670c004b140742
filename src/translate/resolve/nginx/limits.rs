//! The annotations that limit a client.

use std::{num::NonZeroU32, time::Duration};

use super::reader::Reader;
use crate::routing::{
    limit::{Limit, Meter, Rate},
    network::parse_range,
};

const USUAL_BURST_MULTIPLIER: u32 = 5;
/// The limiter counts a burst in nanoseconds. This one lasts for years.
const LARGEST_BURST_MULTIPLIER: u32 = 10_000_000;

pub fn read(reader: &mut Reader<'_>) -> Vec<Limit> {
    let exempt = reader
        .list("limit-allowlist", parse_range)
        .or(reader.list("limit-whitelist", parse_range));
    let name = reader.name();
    let meter = || Meter {
        owner: format!("Ingress {name}").into(),
        exempt: exempt.clone().unwrap_or_default(),
        status: 503,
    };
    let multiplier = reader
        .number("limit-burst-multiplier")
        .unwrap_or(USUAL_BURST_MULTIPLIER)
        .min(LARGEST_BURST_MULTIPLIER);
    let body = reader.get("proxy-body-size", size).filter(|most| *most > 0);
    let mut limits = Vec::from_iter(body.map(Limit::Body));
    for (name, seconds) in [("limit-rps", 1), ("limit-rpm", 60)] {
        if let Some(requests) = reader.number(name).and_then(NonZeroU32::new) {
            let rate = Rate {
                requests,
                per: Duration::from_secs(seconds),
                // nginx's burst is what passes beside the first request.
                burst: NonZeroU32::MIN.saturating_add(requests.get().saturating_mul(multiplier)),
            };
            limits.push(Limit::Rate(rate, meter()));
        }
    }
    let connections = reader.number("limit-connections").filter(|most| *most > 0);
    limits.extend(connections.map(|most| Limit::Concurrency(most, meter())));
    limits
}

fn size(text: &str) -> Result<u64, String> {
    let lower = text.to_ascii_lowercase();
    let mut units = [("k", 10), ("m", 20), ("g", 30), ("", 0)].into_iter();
    let size = units.find_map(|(unit, bits)| {
        let number: u64 = lower.strip_suffix(unit)?.parse().ok()?;
        number.checked_mul(1 << bits)
    });
    size.ok_or_else(|| format!("{text:?} is not a size, such as 50m"))
}
