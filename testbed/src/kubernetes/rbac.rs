//! Permissions for the limited user.

use serde_json::{Value, json};

use super::{User, kinds::KINDS};
use crate::objects::object;

/// A role and its binding, which allow everything but these resources, such as `services` or `httproutes/status`.
pub fn all_but(denied: &[&str]) -> [Value; 2] {
    let (name, group) = (User::Limited.name(), "rbac.authorization.k8s.io");
    let all = KINDS
        .iter()
        .flat_map(|kind| [kind.plural.to_owned(), format!("{}/status", kind.plural)])
        .chain(["securitypolicies".to_owned()]);
    let resources: Value = all
        .filter(|resource| !denied.contains(&resource.as_str()))
        .collect();
    let binding = json!({
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": group, "kind": "User", "name": name}],
    });
    [
        object(
            "ClusterRole",
            name,
            json!({"rules": [{"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}]}),
        ),
        object("ClusterRoleBinding", name, binding),
    ]
}
