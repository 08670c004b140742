//! Runs the program in a scratch folder, where the only cluster and Cloudflare are a socket that nobody may call.

use std::{
    fs,
    io::Write,
    net::{Ipv4Addr, TcpListener},
    process::{Command, Stdio},
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::objects::items;

pub struct Sandbox {
    folder: TempDir,
    socket: TcpListener,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.set_nonblocking(true).unwrap();
        let sandbox = Self {
            folder: TempDir::new().unwrap(),
            socket,
        };
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": sandbox.url()}}],
        });
        sandbox.with(".kubeconfig", kubeconfig.to_string())
    }

    pub fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn url(&self) -> String {
        format!("http://{}", self.socket.local_addr().unwrap())
    }

    /// `args` is split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tunnelgate"));
        command
            .args(args.split_whitespace())
            .current_dir(&self.folder)
            .env_clear();
        command
            .env("CF_API_BASE_URL", self.url())
            .env("KUBECONFIG", self.folder.path().join(".kubeconfig"));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &str) -> Outcome {
        self.finish(&mut self.command(args), b"")
    }

    pub fn finish(&self, command: &mut Command, input: &[u8]) -> Outcome {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // The program may refuse its input before it has read all of it.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        assert!(
            self.socket.accept().is_err(),
            "an offline command opened a connection"
        );
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Runs the program with `input` on its standard input.
pub fn pipe(args: &str, input: impl AsRef<[u8]>) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.finish(&mut sandbox.command(args), input.as_ref())
}

pub fn render(input: impl AsRef<[u8]>) -> Outcome {
    pipe("render -o json -f -", input)
}

impl Outcome {
    /// The output of a run that succeeded.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// What `render` said before its summary.
    #[track_caller]
    pub fn remarks(&self) -> &str {
        self.stderr.rsplit_once("summary: ").expect("no summary").0
    }

    /// The rules of the first tunnel that was rendered.
    #[track_caller]
    pub fn rules(&self) -> Vec<Value> {
        items(&self.json()["tunnels"][0]["config"]["ingress"]).to_vec()
    }

    #[track_caller]
    pub fn assert_error(&self, expected: &str) {
        assert_eq!(
            (self.code, self.stdout.as_str()),
            (Some(2), ""),
            "{}",
            self.stderr
        );
        assert!(
            self.stderr.contains(expected),
            "{expected:?} is not in {:?}",
            self.stderr
        );
    }
}
