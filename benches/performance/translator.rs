//! Times one translation of each shape, at half and at full size. Linear growth shows as a ratio near 2.

use std::time::{Duration, Instant};

use serde_json::Value;
use testbed::World;

use crate::{median, shapes::SHAPES};

const SAMPLES: usize = 15;

pub fn run() {
    println!("{:<68} {:>7} {:>9} {:>15}", "Translator", "rules", "ms", "full over half");
    for shape in &SHAPES {
        let [(_, half), (rules, full)] = [shape.size / 2, shape.size].map(|size| time((shape.build)(size)));
        let (title, milliseconds) = (format!("{} {}", shape.size, shape.title), full.as_secs_f64() * 1000.0);
        println!("{title:<68} {rules:>7} {milliseconds:>9.1} {:>15.1}", full.div_duration_f64(half));
    }
}

fn time(objects: Vec<Value>) -> (usize, Duration) {
    let manifests: String = World::base().iter().chain(&objects).map(|object| format!("---\n{object}\n")).collect();
    let translate = tunnelgate::benchmark_translator(&manifests).expect("the shape is valid");
    let sample = |_| {
        let began = Instant::now();
        std::hint::black_box(translate());
        began.elapsed()
    };
    (translate(), median((0..SAMPLES).map(sample).collect()))
}
