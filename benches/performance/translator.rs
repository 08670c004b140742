//! Times one translation of each shape, at half and at full size. Linear growth shows as a ratio near 2.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{
    figures::median,
    shapes::{SHAPES, manifests},
};

const SAMPLES: usize = 15;

pub fn run() {
    println!(
        "{:<68} {:>7} {:>9} {:>15}",
        "Translator", "rules", "ms", "full over half"
    );
    for shape in &SHAPES {
        let [half, full] = [shape.size / 2, shape.size].map(|size| translator((shape.build)(size)));
        let rules = full();
        // In turns, so that a slow spell of the machine hits both.
        let (halves, fulls) = (0..SAMPLES).map(|_| (time(&half), time(&full))).unzip();
        let (half, full) = (median(halves), median(fulls));
        let (title, milliseconds) = (
            format!("{} {}", shape.size, shape.title),
            full.as_secs_f64() * 1000.0,
        );
        println!(
            "{title:<68} {rules:>7} {milliseconds:>9.1} {:>15.1}",
            full.div_duration_f64(half)
        );
    }
}

fn translator(objects: Vec<Value>) -> impl Fn() -> usize {
    tunnelgate::benchmark_translator(&manifests(objects)).expect("the shape is valid")
}

fn time(translate: impl Fn() -> usize) -> Duration {
    let began = Instant::now();
    std::hint::black_box(translate());
    began.elapsed()
}
