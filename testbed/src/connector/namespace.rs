//! A network namespace with only loopback. cloudflared looks up public names whatever edge it is given,
//! so it runs nowhere else.

use std::{env, fs, process::Command, thread};

/// Set for the run inside.
const INSIDE: &str = "TESTBED_IN_NAMESPACE";

/// Runs `body` in a new namespace, by running the calling test again under `unshare`. Returns
/// whether this is the first run, the one outside.
pub fn enter(body: impl FnOnce()) -> bool {
    let test = thread::current();
    let name = test.name().expect("not on a test's thread");
    enter_with(&["--exact", name, "--no-capture"], body).is_some()
}

/// [`enter`], for a program that comes to `body` again with these arguments. The run outside gets
/// what the one inside printed.
pub fn enter_with(arguments: &[&str], body: impl FnOnce()) -> Option<String> {
    const DONE: &str = "the body has run in the namespace";
    if env::var_os(INSIDE).is_some() {
        body();
        println!("{DONE}");
        return None;
    }
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "/bin/sh", "-c"])
        .args([r#"ip link set lo up && exec "$@""#, "sh"])
        .arg(env::current_exe().expect("cannot find the test's program"))
        .args(arguments)
        .env(INSIDE, "1")
        .output()
        .expect("cannot run unshare");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        output.status.success() && stdout.contains(DONE),
        "the run under unshare failed\n{stdout}{stderr}"
    );
    Some(stdout.replace(&format!("{DONE}\n"), ""))
}

/// Goes by routes, since some kernels give each namespace a few devices that are down.
pub(super) fn assert_only_loopback() {
    let ipv4 = fs::read_to_string("/proc/net/route").expect("cannot read the routes");
    let ipv6 = fs::read_to_string("/proc/net/ipv6_route").unwrap_or_default();
    let mut routes = ipv4.lines().skip(1).chain(ipv6.lines());
    assert!(
        env::var_os(INSIDE).is_some()
            && routes.all(|route| route.split_whitespace().any(|word| word == "lo")),
        "cloudflared may run only in a network namespace with nothing but loopback"
    );
}
