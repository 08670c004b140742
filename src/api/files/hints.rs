//! Likely causes of a parser's error that its own message does not show.

use super::place::Fault;

pub fn add(text: &str, mut fault: Fault) -> Fault {
    let earlier = || (1..=fault.line).zip(text.lines());
    // Text that was copied from a web page can hold spaces that YAML does not take for spaces.
    let is_suspect =
        |line: &str| line.contains(":\u{A0}") || line.trim_start_matches(' ').starts_with('\u{A0}');
    if let Some((number, _)) = earlier().find(|(_, line)| is_suspect(line)) {
        fault.why += &format!("; line {number} has a no-break space where a plain one belongs");
    }
    if earlier().any(|(_, line)| line.contains("{{")) {
        fault.why += "; if this is a Helm template, pipe in the output of `helm template`, or pass --keep-going";
    }
    if text.contains('\0') {
        fault.why += "; if this is UTF-16, save the file as UTF-8";
    }
    fault
}
