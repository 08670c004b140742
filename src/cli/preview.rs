//! Translates files, as the daemon would once they were applied.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::args::FileArgs;
use crate::{
    api::{RawObject, files::Manifests, owned::Action},
    daemon::settings::Settings,
    translate::{Memory, Options, ProxyUse, Translation, translate},
};

pub struct Preview {
    pub manifests: Manifests,
    pub options: Options,
    pub translation: Translation,
    /// The routes and grants that annotated Services would get. They are in the snapshot too.
    pub generated: Vec<Arc<Value>>,
}

impl Preview {
    /// `classes` are treated as ours.
    pub fn read(files: &FileArgs, classes: &[String], options: Options) -> anyhow::Result<Self> {
        let mut manifests = Manifests::default().read(&files.paths, files.on_error())?;
        if !classes.is_empty() {
            manifests.assume_what_is_absent(classes)?;
        }
        manifests.try_classes(classes, &options.controller)?;
        Self::new(manifests, options)
    }

    pub fn new(mut manifests: Manifests, options: Options) -> anyhow::Result<Self> {
        let options = Options {
            offline: true,
            proxy: match options.proxy {
                ProxyUse::Deployed | ProxyUse::Assumed => ProxyUse::Assumed,
                ProxyUse::Alone => ProxyUse::Alone,
            },
            ..options
        };
        let snapshot = &mut manifests.snapshot;
        let mut translation = translate(snapshot, &options, &Memory::default());
        let mut generated = Vec::new();
        for (_, key, action) in &translation.exposure.actions {
            match action {
                Action::Apply(manifest) => {
                    snapshot.insert(key.kind, RawObject::deserialize(&**manifest)?);
                    generated.push(manifest.clone());
                }
                Action::Delete => {
                    snapshot.remove(key);
                }
            }
        }
        if !translation.exposure.actions.is_empty() {
            translation = translate(snapshot, &options, &Memory::default());
        }
        Ok(Self {
            manifests,
            options,
            translation,
            generated,
        })
    }
}

/// For this crate's benchmarks, and no part of its interface. Reads manifests once, and returns a function that
/// translates them and counts the rules.
pub fn benchmark_translator(manifests: &str) -> anyhow::Result<impl Fn() -> usize + use<>> {
    let mut files = Manifests::default();
    files.add_text("benchmark", manifests)?;
    let preview = Preview::new(files, Settings::defaults()?.for_preview("default"))?;
    let (snapshot, options) = (preview.manifests.snapshot, preview.options);
    Ok(move || {
        let tunnels = translate(&snapshot, &options, &Memory::default()).tunnels;
        tunnels.iter().map(|it| it.desired.rules.len()).sum()
    })
}
