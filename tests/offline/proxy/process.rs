//! What the proxy asks of its container, and what it tells the kubelet.

use std::{net::TcpStream, process::Command};

use testbed::{Daemon, until, visit::Visitor};

use super::{
    launch::start,
    rig::{END_OF_HEAD, Wire},
    sandbox,
};

#[test]
fn it_serves_more_connections_than_its_soft_limit_on_files() {
    let sandbox = sandbox();
    let program = sandbox.command("proxy -f shop.yaml --listen 127.0.0.1:0 --threads 1");
    let variables = program
        .get_envs()
        .map(|(name, value)| (name, value.unwrap()));
    let proxy = Daemon::spawn(
        Command::new("/bin/sh")
            .args(["-c", r#"ulimit -Sn 64 && exec "$0" "$@""#])
            .arg(program.get_program())
            .args(program.get_args())
            .current_dir(program.get_current_dir().unwrap())
            .env_clear()
            .envs(variables),
    );
    let address = Visitor::of(&proxy).proxy;
    let mut visitors = [(); 100].map(|()| Wire::new(TcpStream::connect(address).unwrap()));
    for visitor in &mut visitors {
        visitor.send("GET / HTTP/1.1\r\nhost: other.example.com\r\n\r\n");
        assert_eq!(visitor.status(), 404);
    }
}

#[test]
fn it_is_alive_while_it_serves_and_while_it_drains() {
    let sandbox = sandbox();
    let proxy = start(&sandbox, &[], "--threads 2 --metrics-addr 127.0.0.1:0");
    let address = Visitor::of(&proxy).proxy;
    let mut visitor = Wire::new(TcpStream::connect(address).unwrap());
    // Its upload keeps one thread from ending.
    visitor.send("PUT / HTTP/1.1\r\nhost: other.example.com\r\ncontent-length: 1\r\n\r\n");
    visitor.read_through(END_OF_HEAD);
    assert_eq!(proxy.get("/healthz").0, 200);

    proxy.signal("TERM");
    until("the port is closed", || TcpStream::connect(address).err());
    assert_eq!(proxy.get("/healthz").0, 200);
    visitor.send("!");
    assert_eq!(proxy.wait().code(), Some(0));
}
