//! A settings file that cannot be used is reported, with the cause.

use crate::rig::{Rig, make_fifo};

#[test]
fn an_unknown_key_is_an_error_with_its_line() {
    let rig = Rig::new();
    rig.write_settings("[alerts]\n\nbel = true\n");
    rig.run(&["doctor"]).assert_out(1, "config.toml:3: unknown field `bel`");
    rig.run(&["status"]).assert_out(0, "config.toml:3");
}

#[test]
fn settings_that_are_a_fifo_or_too_large_are_refused() {
    let rig = Rig::new();
    let path = rig.write_settings(&"#\n".repeat(1 << 20));
    rig.run(&["status"]).assert_out(0, "larger than 1 MiB");

    std::fs::remove_file(&path).unwrap();
    make_fifo(&path);
    rig.run(&["status"]).assert_out(0, "not a regular file");
}
