//! Links the program to a fixed address.
//!
//! In a position-independent program, the loader writes each pointer in the constant tables, so every process has its
//! own copy of them. That is 0.7 MiB for each pane, mostly of tables that a holder never reads. The stack, the heap and
//! the shared libraries still get random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bin=paneward=-no-pie");
    }
}
