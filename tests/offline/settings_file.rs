//! `--config`, and its place among the other sources.

use testbed::{objects::*, random::documents};

use crate::program::{Outcome, Sandbox};

/// Its class is ours only under the controller name `example.com/file`.
fn render(file: impl AsRef<[u8]>, variables: &[(&str, &str)], flags: &str) -> Outcome {
    let class =
        class(CLASS).with(serde_json::json!({"spec": {"controllerName": "example.com/file"}}));
    let config = class_config(
        CLASS,
        serde_json::json!({"provision": {"namePrefix": "prod"}}),
    );
    let sandbox = Sandbox::new().with("settings.yaml", file);
    let mut command = sandbox.command(&format!(
        "render --strict --config settings.yaml -f -{flags}"
    ));
    sandbox.finish(
        command.envs(variables.iter().copied()),
        documents(&[class, config]).as_bytes(),
    )
}

#[test]
fn a_file_beats_the_defaults_and_yields_to_variables_and_flags() {
    let other = [("CF_CONTROLLER_NAME", "example.com/other")];
    for file in [
        "controller-name: example.com/file\nmax-rules: 7\nadopt: true",
        "\u{FEFF}# Ours\r\n\r\ncontroller_name: example.com/file\r\n",
    ] {
        assert_eq!(render(file, &[], "").code, Some(0), "{file}");
        assert_eq!(render(file, &other, "").code, Some(1), "{file}");
        assert_eq!(
            render(file, &other, " --controller-name example.com/file").code,
            Some(0),
            "{file}"
        );
    }
    assert_eq!(render("# Nothing yet\n", &[], "").code, Some(1));
}

#[test]
fn an_error_names_the_source_of_the_bad_value() {
    render("max-rules: many", &[], "").assert_error("settings.yaml: max-rules is not valid");
    render("max-rule: 7", &[], "").assert_error("settings.yaml: \"max-rule\" is not a setting");
    render("max-rules: 7", &[("CF_MAX_RULES", "many")], "")
        .assert_error("CF_MAX_RULES is not valid");
    render("max-rules: 7", &[], " --max-rules many").assert_error("--max-rules is not valid");
}
