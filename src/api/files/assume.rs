//! What a trial of another controller's classes takes for granted, and what it sets aside.

use super::{Manifests, Topic, absent, trial};
use crate::api::{Key, Kind, Name};

impl Manifests {
    /// Makes these classes ours.
    pub fn try_classes(&mut self, classes: &[String], controller: &str) -> anyhow::Result<()> {
        for class in classes {
            let of_class = self.snapshot.classes.get(&Name::of(class));
            if of_class.is_none_or(|it| it.spec.controller_name != controller) {
                self.set_aside_old_settings(class);
            }
            if !trial::is_named(&self.snapshot, class) {
                let text = format!("nothing in the input has the class {class:?}; check --class");
                self.remarks.push(Topic::NoClass.says(text));
            }
            self.imply(trial::objects(&self.snapshot, class, controller))?;
        }
        Ok(())
    }

    /// Files seldom hold all that a cluster does. Call it before [`Self::try_classes`].
    pub fn assume_what_is_absent(&mut self, classes: &[String]) -> anyhow::Result<()> {
        let is_for_gateways = |class: &&String| {
            trial::is_gateway_class(&self.snapshot, class)
                || !trial::is_ingress_class(&self.snapshot, class)
        };
        let first_class = classes.iter().find(is_for_gateways).cloned();
        for (name, absent) in absent::gateways(&self.snapshot) {
            // Kustomize may be what gives it its namespace.
            let mut gateways = self.snapshot.gateways.values();
            let namesake = gateways.find(|it| it.meta.name.local() == name.local());
            let class = namesake
                .map(|it| it.spec.gateway_class_name.clone())
                .or(first_class.clone());
            if let Some(class) = class.filter(|it| classes.contains(it)) {
                self.imply([absent.gateway(&name, &class)])?;
                self.note_assumed(Key::new(Kind::Gateway, &name), absent);
            }
        }
        for (name, absent) in absent::services(&self.snapshot) {
            self.imply(absent.service(&name))?;
            self.note_assumed(Key::new(Kind::Service, &name), absent);
        }
        Ok(())
    }

    fn note_assumed(&mut self, key: Key, absent: absent::Absent) {
        self.remarks
            .push(Topic::Assumed.says(format!("{key} is not in the input, and is assumed")));
        self.assumed.extend(absent.routes);
    }

    fn set_aside_old_settings(&mut self, class: &str) {
        let gateways = self.snapshot.gateways.iter_mut();
        for (name, gateway) in gateways.filter(|(_, it)| it.spec.gateway_class_name == class) {
            let mut note = |field: &str| {
                let text = format!(
                    "Gateway {name}: {field} is the old controller's, and is set aside; remove it when you move"
                );
                self.remarks.push(Topic::SetAside.says(text));
            };
            if !std::mem::take(&mut gateway.spec.addresses).is_empty() {
                note("spec.addresses");
            }
            if gateway.spec.infrastructure.parameters_ref.take().is_some() {
                note("spec.infrastructure.parametersRef");
            }
        }
    }
}
