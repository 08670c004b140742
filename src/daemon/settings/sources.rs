//! Where settings come from: defaults, then a YAML file, then `CF_` variables, then flags.

use std::{collections::BTreeMap, env, path::Path};

use anyhow::{Context, anyhow, bail};
use figment::{
    Figment, Metadata, Profile, Provider,
    value::{Dict, Map},
};
use serde_json::Value;

use super::table::{SETTINGS, variable};
use crate::api::files;

/// By setting name. Values stay text, since figment's own providers would read an id of digits as a number.
pub type Texts = BTreeMap<String, String>;

const DEFAULTS: &str = "defaults";

pub enum Source {
    Defaults,
    File(String, Texts),
    Variables(Texts),
    Flags(Texts),
}

impl Source {
    pub fn variables() -> Self {
        let given = env::vars_os().filter_map(|(key, text)| {
            let key = key.to_str()?.to_ascii_lowercase();
            let name = key.strip_prefix("cf_")?.replace('_', "-");
            Some((name, text.to_string_lossy().into_owned()))
        });
        Self::Variables(given.collect())
    }

    pub fn file(path: &Path) -> anyhow::Result<Self> {
        let file = path.display().to_string();
        let fields = match &files::read_documents(path)
            .context("the settings file needs lines of `name: value`")?[..]
        {
            [] => Default::default(),
            [Value::Object(fields)] => fields.clone(),
            _ => bail!("{file} holds several documents; give a file with one"),
        };
        let mut texts = Texts::new();
        for (key, value) in fields {
            let name = key.replace('_', "-");
            if !SETTINGS.iter().any(|it| it.name == name) {
                bail!(
                    "{file}: {key:?} is not a setting; use the names of the flags in --help, such as log-level"
                );
            }
            let text = text_of(&value).ok_or_else(|| {
                anyhow!("{file}: {name} is not valid: use a plain value, and quote an id")
            })?;
            texts.insert(name, text);
        }
        Ok(Self::File(file, texts))
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            let texts: Option<Vec<&str>> = items.iter().map(Value::as_str).collect();
            Some(texts?.join(","))
        }
        Value::Object(_) => None,
        // YAML has taken an id of digits for a number.
        Value::Number(number) if number.as_f64() > Some(1e15) => None,
        scalar => Some(scalar.to_string()),
    }
}

impl Provider for Source {
    /// It says how the user has spelled a setting.
    fn metadata(&self) -> Metadata {
        match self {
            Self::Defaults => Metadata::named(DEFAULTS),
            Self::File(file, _) => {
                let file = file.clone();
                Metadata::named("file")
                    .interpolater(move |_, path| format!("{file}: {}", path.concat()))
            }
            Self::Variables(_) => {
                Metadata::named("variables").interpolater(|_, path| variable(&path.concat()))
            }
            Self::Flags(_) => {
                Metadata::named("flags").interpolater(|_, path| format!("--{}", path.concat()))
            }
        }
    }

    /// A text that is blank counts as not given.
    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        let given = SETTINGS.iter().filter_map(|setting| {
            let text = match self {
                Self::Defaults => setting.default,
                Self::File(_, texts) | Self::Variables(texts) | Self::Flags(texts) => {
                    texts.get(setting.name)?.trim()
                }
            };
            (!text.is_empty()).then(|| (setting.name.to_owned(), text.into()))
        });
        Ok(Profile::Default.collect(given.collect()))
    }
}

pub struct Reader(Figment);

impl Reader {
    /// Later sources win.
    pub fn new(sources: impl IntoIterator<Item = Source>) -> Self {
        let defaults = Figment::from(Source::Defaults);
        Self(sources.into_iter().fold(defaults, Figment::merge))
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.0
            .find_metadata(name)
            .is_some_and(|it| it.name != DEFAULTS)
    }

    /// The error leaves the value out: a token that was put in the wrong place must not reach a log.
    pub fn optional<T>(
        &self,
        name: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> anyhow::Result<Option<T>> {
        let text = self.0.extract_inner::<String>(name);
        let (Ok(text), Some(source)) = (text, self.0.find_metadata(name)) else {
            return Ok(None);
        };
        let spelling = source.interpolate(&Profile::Default, &[name]);
        let invalid = |why| anyhow!("{spelling} is not valid: {why}");
        parse(&text).map(Some).map_err(invalid)
    }

    pub fn required<T>(
        &self,
        name: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> anyhow::Result<T> {
        self.optional(name, parse)?
            .ok_or_else(|| anyhow!("{} is not set", variable(name)))
    }
}
