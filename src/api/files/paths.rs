//! From the paths that the user gives to the files to read.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use walkdir::{DirEntry, WalkDir};

use super::remark::{Remark, Topic};

pub const STDIN: &str = "-";

/// The files in order, with each folder replaced by its manifests.
pub fn expand(paths: &[PathBuf], notes: &mut Vec<Remark>) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new(STDIN) || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let found = manifests_under(path, notes)
            .with_context(|| format!("cannot read {}", path.display()))?;
        if found.is_empty() {
            bail!("{} holds no .yaml, .yml or .json file", path.display());
        }
        files.extend(found);
    }
    Ok(without_repeats(files))
}

/// The later of two objects wins, so a file keeps its last turn.
fn without_repeats(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    files.reverse();
    // A pipe has no real path, and a missing file is reported when it is opened.
    files.retain(|file| match file.canonicalize() {
        Ok(real) => seen.insert(real),
        Err(_) => true,
    });
    files.reverse();
    files
}

/// A folder's manifests at any depth, in order. Links are followed, and hidden entries are not.
fn manifests_under(folder: &Path, notes: &mut Vec<Remark>) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut entered = HashSet::new();
    // Backwards, so that a folder that is reached twice keeps its last turn too.
    let mut walk = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .sort_by(|a, b| b.file_name().cmp(a.file_name()))
        .into_iter()
        .filter_entry(|entry| !is_hidden(entry.path()));
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if is_charts_templates(entry.path()) => {
                let text = format!(
                    "{}: passed over Helm templates; pipe in the output of `helm template`",
                    entry.path().display()
                );
                notes.push(Topic::Template.says(text));
                walk.skip_current_dir();
            }
            Ok(entry) if entry.file_type().is_dir() => {
                if leads_upwards(&entry)? {
                    notes.push(loop_note(entry.path()));
                    walk.skip_current_dir();
                } else if !entered.insert(entry.path().canonicalize()?) {
                    walk.skip_current_dir();
                }
            }
            Ok(entry) if is_manifest(entry.path()) => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), _) if path != folder && is_hidden(path) => {}
                (Some(link), None) => notes.push(loop_note(link)),
                (Some(link), Some(cause)) if link.is_symlink() && !is_manifest(link) => {
                    let link = link.display();
                    notes.push(
                        Topic::Link.says(format!("{link}: passed over a broken link: {cause}")),
                    );
                }
                // It is reported when it is opened.
                (Some(file), _) if is_manifest(file) => files.push(file.to_owned()),
                _ => return Err(error.into()),
            },
        }
    }
    files.sort();
    notes.extend(files.iter().filter_map(|it| kustomization_note(it)));
    Ok(files)
}

fn is_charts_templates(path: &Path) -> bool {
    path.ends_with("templates") && path.is_dir() && path.with_file_name("Chart.yaml").exists()
}

fn kustomization_note(file: &Path) -> Option<Remark> {
    let folder = file
        .parent()
        .filter(|_| file.file_stem() == Some("kustomization".as_ref()))?
        .display();
    Some(Topic::Kustomization.says(format!(
        "{folder} is read without its kustomization; for its namespace and patches, run `kustomize build {folder} | tunnelgate render -f -`"
    )))
}

/// A link to above the given folder is a loop too. The walk would notice only once it was back,
/// having taken in all that lies beside the folder.
fn leads_upwards(entry: &DirEntry) -> io::Result<bool> {
    let holder = entry.path().with_file_name(".").canonicalize()?;
    Ok(holder.starts_with(entry.path().canonicalize()?))
}

fn loop_note(link: &Path) -> Remark {
    Topic::Link.says(format!(
        "{}: passed over a link that makes a loop",
        link.display()
    ))
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b".")
}

fn is_manifest(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    matches!(ending.to_str(), Some("yaml" | "yml" | "json"))
}
