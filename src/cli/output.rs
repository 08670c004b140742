//! What a command prints. Colour is dropped where the output is no terminal, and under `NO_COLOR`.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::json;
use tabwriter::TabWriter;

use super::args::{DataFormat, Format};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const HEADING: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();

/// A command's standard output and its verdict.
#[derive(Default)]
pub struct Report {
    text: String,
    is_negative: bool,
}

impl Report {
    pub fn data(text: String) -> Self {
        Self {
            text,
            is_negative: false,
        }
    }

    pub fn json(value: &impl Serialize) -> anyhow::Result<Self> {
        Ok(Self::data(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// `value` as JSON, or else as `text` words it.
    pub fn of<T: Serialize>(
        format: Format,
        value: &T,
        text: impl FnOnce(&T) -> Self,
    ) -> anyhow::Result<Self> {
        match format {
            Format::Json => Self::json(value),
            Format::Text => Ok(text(value)),
        }
    }

    /// Objects for `kubectl apply`.
    pub fn manifests(format: DataFormat, objects: &[impl Serialize]) -> anyhow::Result<Self> {
        match format {
            DataFormat::Yaml => Ok(Self::data(serde_saphyr::to_string_multiple(objects)?)),
            DataFormat::Json => {
                Self::json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))
            }
        }
    }

    /// A negative answer exits 1.
    pub fn negative_if(mut self, is_negative: bool) -> Self {
        self.is_negative = is_negative;
        self
    }

    pub fn line(&mut self, style: Style, text: impl Display) {
        self.text += &format!("{style}{}{style:#}\n", printable(text));
    }

    /// Rows with their columns aligned. Each row's style is for its first cell.
    pub fn table<const N: usize>(
        &mut self,
        indent: usize,
        rows: impl IntoIterator<Item = (Style, [String; N])>,
    ) {
        let mut tabbed = String::new();
        for (style, cells) in rows {
            let mut cells = cells.map(printable);
            if let Some(first) = cells.first_mut() {
                *first = format!("{style}{first}{style:#}");
            }
            tabbed += &(cells.join("\t") + "\n");
        }
        let mut aligned = Vec::new();
        let mut writer = TabWriter::new(&mut aligned).minwidth(0).ansi(true);
        writer
            .write_all(tabbed.as_bytes())
            .and_then(|()| writer.flush())
            .expect("writing to memory cannot fail");
        for line in String::from_utf8_lossy(&aligned).lines() {
            self.text += &format!("{:indent$}{}\n", "", line.trim_end());
        }
    }

    pub fn print(self) -> anyhow::Result<ExitCode> {
        let mut stdout = anstream::stdout().lock();
        let written = stdout.write_all(self.text.as_bytes());
        match written.and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::new(error).context("cannot write the output"))
            }
            _ => Ok(ExitCode::from(u8::from(self.is_negative))),
        }
    }
}

/// A row of a table that has a label and a text.
pub fn fact((label, text): (&str, String)) -> (Style, [String; 2]) {
    (PLAIN, [label.to_owned(), text])
}

/// One line on standard error.
pub fn aside(style: Style, label: &str, text: impl Display) {
    let line = format!("{style}{label}:{style:#} {}\n", printable(text));
    anstream::stderr().write_all(line.as_bytes()).ok();
}

/// Users' text must not steer the terminal, or pass for a line of ours.
fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_whatever_colours_tabs_and_empty_cells_they_hold() {
        let rows = [
            (GOOD, ["ok", "", "a\tb", "last"]),
            (PLAIN, ["plain", "", "é", ""]),
        ];
        let mut report = Report::default();
        report.table(2, rows.map(|(style, row)| (style, row.map(String::from))));
        assert_eq!(
            report.text,
            "  \x1b[32mok\x1b[0m       a\\tb  last\n  plain    é\n"
        );
    }
}
