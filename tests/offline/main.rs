//! The commands that need no cluster, run as users run them. Through `render`, this is where routing is tested.

mod backend_tls;
mod command_line;
mod docs;
mod explain;
mod golden;
mod import;
mod input;
mod limits;
mod parity;
mod program;
mod proxy;
mod random;
mod settings_file;
mod shop;
mod size;
mod trial;
mod untidy;
