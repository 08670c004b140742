//! From an API token to a published site, with nothing leaving this machine: the real daemon runs
//! between a real Kubernetes API server and a simulated Cloudflare.

mod show;

use std::{
    env,
    io::{self, IsTerminal},
    process::ExitCode,
};

use serde_json::json;
use testbed::{
    World, assets,
    cloudflare::{TOKEN, Tunnel},
    kubernetes::{Loan, User, crds},
    manifests,
    objects::{SYSTEM, namespace, secret},
    until,
    visit::{Backend, Visitor},
};

/// The demo starts itself with this argument to be tunnelgate, so that Cargo builds one program.
const AS_TUNNELGATE: &str = "--as-tunnelgate";
const GATEWAY: &str = "sample/edge";
const PUBLISHED: [&str; 4] = [
    "Accepted=True",
    "ResolvedRefs=True",
    "Programmed=True",
    "tunnelgate.dev/DNSReady=True",
];

fn main() -> ExitCode {
    if env::args_os().any(|argument| argument == AS_TUNNELGATE) {
        return tunnelgate::run(env::args_os().filter(|argument| argument != AS_TUNNELGATE));
    }
    let programs = match assets::control_plane() {
        Ok(programs) => programs,
        Err(advice) => {
            eprintln!("{advice}");
            return ExitCode::FAILURE;
        }
    };

    show::step("Starting etcd, kube-apiserver, a simulated Cloudflare and tunnelgate");
    let world = World::on(
        Loan::fresh(crds::all()),
        env::current_exe().expect("cannot find this program"),
    );
    world.cluster.apply([namespace(SYSTEM)]);
    let mut daemon = world.command();
    daemon
        .arg(AS_TUNNELGATE)
        .env("CF_PROXY_IMAGE", "tunnelgate");
    world.spawn(&mut daemon).wait_ready();

    let tunnel = publish_the_samples(&world);
    visit_a_canary(&world);
    bring_your_own_connector(&world, &tunnel);
    rename_a_host(&world, &tunnel);
    delete_a_backend(&world, &tunnel);

    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        let (kubectl, kubeconfig) = (
            programs.kubectl.display(),
            world.cluster.kubeconfig(User::Admin),
        );
        show::step(
            "Your turn. Changes that you make in another terminal show up here; Ctrl-C ends it all",
        );
        println!(
            "  {kubectl} --kubeconfig {} edit httproute web -n sample",
            kubeconfig.display()
        );
        show::follow(&world.cloudflare);
    }
    ExitCode::SUCCESS
}

fn publish_the_samples(world: &World) -> Tunnel {
    show::step("kubectl apply -f config/samples/");
    let samples = manifests::read(manifests::repository().join("config/samples"));
    let credentials = secret("sample/cloudflare", &[("api-token", TOKEN)]);
    world.cluster.apply(
        [namespace("sample"), credentials]
            .into_iter()
            .chain(samples),
    );
    let tunnel = until("the tunnel is created", || world.cloudflare.tunnels().pop());
    world.roll_out(&format!("{SYSTEM}/cloudflared-{}", tunnel.id));
    world.tunnel_serves(
        &tunnel.id,
        &[
            ("shop.example.com/", "web"),
            ("shop.example.com/api", "api"),
        ],
    );
    wait_for_records(world, &["shop.example.com"]);
    show::account(&world.cloudflare);
    show::connector(&until("the connector is created", || {
        world.cluster.list("Deployment").pop()
    }));
    show::status(
        world,
        "Gateway",
        GATEWAY,
        &["Accepted=True", "Programmed=True"],
    );
    show::status(world, "HTTPRoute", "sample/web", &PUBLISHED);
    show::status(world, "HTTPRoute", "sample/api", &PUBLISHED);
    tunnel
}

fn bring_your_own_connector(world: &World, tunnel: &Tunnel) {
    show::step(
        "With a connector of your own there is no proxy, and every route is one ingress config",
    );
    let change = json!({"spec": {"cloudflared": {"enabled": false}}});
    world.cluster.patch("GatewayClassConfig", "sample", change);
    until("the rules name the hostname", || {
        let rules = world.cloudflare.rules(&tunnel.id);
        rules
            .iter()
            .any(|rule| rule["hostname"] == "shop.example.com")
    });
    show::account(&world.cloudflare);
}

fn rename_a_host(world: &World, tunnel: &Tunnel) {
    show::step("Moving the route sample/api to api.example.com");
    world.cluster.patch(
        "HTTPRoute",
        "sample/api",
        json!({"spec": {"hostnames": ["api.example.com"]}}),
    );
    world.tunnel_serves(
        &tunnel.id,
        &[
            ("api.example.com/api", "api"),
            ("shop.example.com/api", "web"),
        ],
    );
    wait_for_records(world, &["api.example.com", "shop.example.com"]);
    show::account(&world.cloudflare);
    show::status(world, "HTTPRoute", "sample/api", &PUBLISHED);
}

fn delete_a_backend(world: &World, tunnel: &Tunnel) {
    show::step("kubectl delete service api -n sample");
    world.cluster.delete("Service", "sample/api");
    world.tunnel_serves(
        &tunnel.id,
        &[("api.example.com/api", "500"), ("shop.example.com/", "web")],
    );
    show::account(&world.cloudflare);
    show::status(
        world,
        "HTTPRoute",
        "sample/api",
        &["Accepted=True", "ResolvedRefs=False/BackendNotFound"],
    );
}

/// No node runs a connector's sidecar here, so the same proxy serves the manifests directly.
fn visit_a_canary(world: &World) {
    show::step("tunnelgate proxy -f config/samples -f examples/demo/canary.yaml");
    let mut command = world.command();
    command
        .current_dir(manifests::repository())
        .args([AS_TUNNELGATE, "proxy", "--listen", "127.0.0.1:0"])
        .args(["-f", "config/samples", "-f", "examples/demo/canary.yaml"]);
    let backends = ["web", "web-next"].map(|name| (name, Backend::start(name)));
    for (name, backend) in &backends {
        let address = backend.address();
        command.arg(format!(
            "--connect-to={name}.sample.svc.cluster.local:80={address}"
        ));
    }
    let proxy = world.spawn(&mut command);
    let visitor = Visitor::of(&proxy);
    show::visits(&visitor, "www.example.com/", &[]);
    show::visits(&visitor, "www.example.com/", &[("X-Canary", "always")]);
    proxy.terminate();
}

fn wait_for_records(world: &World, names: &[&str]) {
    until(&format!("DNS has {names:?}"), || {
        world
            .cloudflare
            .records()
            .iter()
            .map(|record| &record.name)
            .eq(names)
    });
}
