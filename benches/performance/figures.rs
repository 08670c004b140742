//! Takes samples, sums them up, and prints them.

/// The samples of each subject, by its index. The subjects take turns, so that a slow spell of the machine hits
/// all, and each round begins one further on.
pub fn in_turns<T>(
    subjects: usize,
    rounds: usize,
    mut sample: impl FnMut(usize) -> T,
) -> Vec<Vec<T>> {
    let mut samples = Vec::from_iter((0..subjects).map(|_| Vec::new()));
    for round in 0..rounds {
        for at in (0..subjects).map(|turn| (round + turn) % subjects) {
            samples[at].push(sample(at));
        }
    }
    samples
}

pub fn median<T: Copy + PartialOrd>(mut samples: Vec<T>) -> T {
    percentile(&mut samples, 50)
}

pub fn percentile<T: Copy + PartialOrd>(samples: &mut [T], percent: usize) -> T {
    samples.sort_by(|one, other| one.partial_cmp(other).expect("a sample is no number"));
    samples[samples.len() * percent / 100]
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

/// Begins a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("\n| {} |", columns.join(" | "));
    println!("|{}", "---|".repeat(columns.len()));
}
