//! Fills a snapshot from manifests, as people have them. `paths` finds the files, `input` reads them,
//! `documents` splits them into objects, and `manifests` collects those.

pub mod absent;
mod assume;
mod documents;
mod hints;
mod input;
mod manifests;
mod paths;
mod place;
mod policy;
mod remark;
mod scalars;
mod sops;
pub mod trial;
mod unserved;

pub use input::{OnError, parse_documents, read_documents};
pub use manifests::Manifests;
pub use policy::{ForeignPolicy, attachments};
pub use remark::{Remark, Topic};
pub use scalars::normalise;
