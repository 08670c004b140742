//! The flags and value parsers that several commands have.

use std::path::PathBuf;

use clap::Args;

use crate::{
    api::{Name, files::OnError},
    routing::Hostname,
};

#[derive(Args)]
pub struct FileArgs {
    /// A file, a folder, or - for standard input. Repeatable
    #[arg(id = "files", short = 'f', long = "filename", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Skip each file that cannot be read, and name it
    #[arg(long, requires = "files")]
    keep_going: bool,
}

impl FileArgs {
    pub fn on_error(&self) -> OnError {
        if self.keep_going {
            OnError::KeepGoing
        } else {
            OnError::Stop
        }
    }
}

pub fn namespaced(text: &str) -> Result<Name, &'static str> {
    let name = Name::of(text);
    let is_valid =
        Hostname::is_label(name.namespace()) && name.local().split('.').all(Hostname::is_label);
    is_valid.then_some(name).ok_or("use NAMESPACE/NAME")
}

pub fn label(text: &str) -> Result<String, &'static str> {
    Hostname::is_label(text)
        .then(|| text.to_owned())
        .ok_or("use a namespace's name")
}
