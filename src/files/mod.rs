//! Fills a snapshot from manifests, as people have them. `paths` finds the files, `text` decodes
//! them, `documents` splits them into objects, and `manifests` collects those.

mod documents;
mod manifests;
mod paths;
mod place;
mod policy;
mod scalars;
mod text;
mod unserved;

pub use manifests::Manifests;
