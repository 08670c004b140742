//! Random clusters for property tests, the requests to try on them, and where each should go.

mod cluster;
mod manifests;
pub mod naive;
mod probe;
mod spelling;

pub use cluster::{Cluster, Conditions, TUNNELS, cluster, conditions, guarded_cluster};
pub use manifests::{documents, objects};
pub use probe::{Probe, probe};
use proptest::test_runner::{Config, RngSeed};
pub use spelling::{Reading, Respelled, respell};

/// The seed is fixed; `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.
pub fn config() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Config::default()
    }
}
