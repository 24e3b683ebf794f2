//! One tmux pane gets a program's output, and another gets a redraw in place of its first part. They must look the same.

use std::process::Command;
use std::time::Duration;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::Config;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::Processor;
use fastrand::Rng;
use tempfile::TempDir;

use super::{Screen, Size, output, size};

const CASES: u64 = 60;
/// A pane's title shows that tmux has taken all the output before it.
const END: &[u8] = b"\x1b]2;done\x07";
const MAX_LOOKS: usize = 6000;

/// A server of the test's own.
struct Tmux(TempDir);

impl Tmux {
    fn new() -> Self {
        let tmux = Self(TempDir::new().expect("a directory"));
        tmux.run(&["new-session", "-d", "cat"]);
        tmux
    }

    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket")).env("SHELL", "/bin/sh");
        command
    }

    fn run(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().expect("tmux is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Starts a session that has been sent `output`.
    fn show(&self, session: &str, size: Size, output: &[u8]) {
        let file = self.0.path().join(session);
        std::fs::write(&file, [output, END].concat()).expect("room for a file");
        let script = format!("stty -opost -echo; exec cat '{}' -", file.display());
        let [columns, rows] = [size.columns, size.rows].map(|cells| cells.to_string());
        self.run(&["new-session", "-d", "-s", session, "-x", &columns, "-y", &rows, &script]);
        for _ in 0..MAX_LOOKS {
            if self.run(&["display", "-p", "-t", session, "#{pane_title}"]).trim() == "done" {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        panic!("tmux has not shown the output");
    }

    /// Ends the session. Returns its cursor and its rows, each with the style of every character.
    fn take(&self, session: &str, first_row: &str) -> Vec<String> {
        let state =
            "#{cursor_x},#{cursor_y} #{alternate_on} #{scroll_region_upper}-#{scroll_region_lower} #{pane_tabs}";
        let mut seen = vec![self.run(&["display", "-p", "-t", session, state])];
        seen.extend(styled_rows(&self.run(&["capture-pane", "-p", "-e", "-S", first_row, "-t", session])));
        self.run(&["kill-session", "-t", session]);
        seen
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        // A server that has gone needs no end.
        let _ = self.command().arg("kill-server").output();
    }
}

/// tmux words the same cells in several ways, so its capture is read back, with none of the screen's own code.
fn styled_rows(capture: &str) -> Vec<String> {
    let rows = capture.lines().count();
    let mut term = Term::new(Config::default(), &size(rows as u16 + 1, 60), VoidListener);
    // tmux shifts out for line drawing.
    Processor::<alacritty_terminal::vte::ansi::StdSyncHandler>::new()
        .advance(&mut term, format!("\x1b)0{}", capture.replace('\n', "\r\n")).as_bytes());
    let mut texts = vec![String::new(); rows];
    let mut styles = texts.clone();
    for cell in term.grid().display_iter().filter(|cell| (cell.point.line.0 as usize) < rows) {
        let row = cell.point.line.0 as usize;
        texts[row].push(cell.c);
        texts[row].extend(cell.zerowidth().unwrap_or_default());
        if cell.c != ' ' {
            styles[row] += &format!(" {:?}{:?}{}", cell.fg, cell.bg, (cell.flags - Flags::WIDE_CHAR).bits());
        }
    }
    texts.into_iter().map(|text| text.trim_end().to_owned()).chain(styles).collect()
}

fn random_size(random: &mut Rng) -> Size {
    size(random.u16(4..12), random.u16(10..40))
}

#[track_caller]
fn assert_same(tmux: &Tmux, first_row: &str, case: &str) {
    let [attached, stayed] = ["attached", "stayed"].map(|session| tmux.take(session, first_row));
    let difference = attached.iter().zip(&stayed).find(|(ours, theirs)| ours != theirs);
    assert!(attached == stayed, "{case}\nfirst difference: {difference:#?}");
}

/// The terminal attaches after any byte, also within a sequence or a character.
fn compare_with_attach_midway(first_row: &str, make_output: fn(&mut Rng, Size) -> String) {
    let tmux = Tmux::new();
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let size = random_size(&mut random);
        let output = make_output(&mut random, size);
        let mut cut = random.usize(output.len() / 2..=output.len());
        // No sequence tells a terminal which character it is to repeat.
        if let Some(start) = output.as_bytes()[..cut].iter().rposition(|&byte| byte == b'=')
            && cut - start < "=\x1b[21b".len()
        {
            cut = start;
        }
        let (missed, rest) = output.as_bytes().split_at(cut);
        let mut screen = Screen::new(size, 1000);
        screen.write(missed);

        tmux.show("stayed", size, output.as_bytes());
        tmux.show("attached", size, &[&screen.redraw(true), rest].concat());
        assert_same(&tmux, first_row, &format!("seed {seed}, {size:?}, cut at {cut}: {output:?}"));
    }
}

#[test]
#[ignore = "needs tmux"]
fn lines_and_their_scrollback_are_as_in_tmux() {
    compare_with_attach_midway("-", |random, _size| output::lines(random, true));
}

#[test]
#[ignore = "needs tmux"]
fn a_drawn_screen_is_as_in_tmux() {
    compare_with_attach_midway("0", output::drawing);
}

#[test]
#[ignore = "needs tmux"]
fn lines_reflow_as_in_tmux() {
    let tmux = Tmux::new();
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let (before, after) = (random_size(&mut random), random_size(&mut random));
        let output = output::lines(&mut random, false) + "$";
        let mut screen = Screen::new(before, 1000);
        screen.write(output.as_bytes());
        screen.resize(after);

        tmux.show("stayed", before, output.as_bytes());
        tmux.run(&["resize-window", "-t", "stayed", "-x", &after.columns.to_string(), "-y", &after.rows.to_string()]);
        tmux.show("attached", after, &screen.redraw(true));
        assert_same(&tmux, "-", &format!("seed {seed}, {before:?} to {after:?}: {output:?}"));
    }
}
