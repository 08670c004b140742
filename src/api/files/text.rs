//! From a file's bytes to its text.

use encoding_rs::UTF_8;

use super::place::Fault;

pub fn decode(bytes: &[u8]) -> Result<String, Fault> {
    // A byte-order mark overrides the encoding.
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let is_text = |line: &&str| !line.contains(['\0', char::REPLACEMENT_CHARACTER]);
        return Err(Fault {
            line: text.lines().take_while(is_text).count() as u64 + 1,
            why: "this is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8"
                .to_owned(),
        });
    }
    // Files that were joined with `cat` have a mark at the start of each.
    Ok(text
        .trim_start_matches('\u{FEFF}')
        .replace("\n\u{FEFF}", "\n"))
}

/// Text that was copied from a web page can hold spaces that YAML does not take for spaces, and
/// that nobody can see.
pub fn add_hint(text: &str, mut fault: Fault) -> Fault {
    let is_suspect =
        |line: &str| line.contains(":\u{A0}") || line.trim_start_matches(' ').starts_with('\u{A0}');
    let mut earlier = (1..=fault.line).zip(text.lines());
    if let Some((number, _)) = earlier.find(|(_, line)| is_suspect(line)) {
        fault.why += &format!("; line {number} has a no-break space where a plain one belongs");
    }
    if text
        .lines()
        .take(fault.line as usize)
        .any(|line| line.contains("{{"))
    {
        fault.why += "; if this is a Helm template, pipe in the output of `helm template`, or pass --keep-going";
    }
    fault
}
