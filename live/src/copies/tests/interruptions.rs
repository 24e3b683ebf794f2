//! Killing the copier and `recover` at each system call that writes, and making the disk full from each on.
//!
//! A test runs itself again under strace, which injects the fault. That process does the job alone, and exits.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};

use rustix::process::Signal;

use super::setup::{Files, Setup, first_lines, read, write, zeroed_after};
use super::{amplifier, opencode};
use crate::copies::Version;
use crate::copies::unpacking::UNPACKED_PREFIX;

/// Tells a test that it is the process under strace. It holds the agent, the session and the directory, a line each.
const JOB_VARIABLE: &str = "PANEWARD_TEST_JOB";
const WRITES: &str = "/^(write|pwrite64|copy_file_range|ftruncate|f(data)?sync|(rename|link|unlink|mkdir)(at2?)?)$";

type Job = fn(&Setup) -> bool;
const COPY: Job = |setup| setup.try_sync().is_ok();
const RECOVER: Job = |setup| setup.recovery().recover(&[], None, false).is_ok();

/// Calls `check` with what `prepare` has returned, after each way of interrupting the job, and with the job's claim.
fn interrupt_everywhere<T>(job: Job, prepare: impl Fn() -> (Setup, T), check: impl Fn(&Setup, &T, bool)) {
    if let Ok(text) = env::var(JOB_VARIABLE) {
        let [agent, session, root] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
        let setup = Setup::at(root.into(), serde_json::from_str(agent).unwrap(), session);
        // strace counts each thread's calls apart. This puts the job's numbers above those of the harness's own writes.
        (0..10).for_each(|_| std::io::stdout().write_all(b"\n").unwrap());
        std::process::exit(i32::from(!job(&setup)));
    }

    let (setup, expected) = prepare();
    let saved = Setup::new(setup.place.agent, setup.session.as_str());
    let prepared = &saved.root;
    let copy_tree = |from, to| assert!(Command::new("cp").arg("-aT").args([from, to]).status().unwrap().success());
    copy_tree(&setup.root, prepared);
    let mut run = |options: &[String]| {
        fs::remove_dir_all(&setup.root).unwrap();
        copy_tree(prepared, &setup.root);
        run_under_strace(&setup, options)
    };
    let faults = list_faults(&mut run, &setup);
    println!("{} faults", faults.len());
    for fault in faults {
        println!("{fault}");
        let status = run(&[format!("--inject={fault}")]);
        assert_eq!(status.signal() == Some(Signal::KILL.as_raw()), fault.contains("KILL"), "{status}");
        assert!(matches!(status.code(), None | Some(0 | 1)), "{status}");
        check(&setup, &expected, status.success());
    }
}

/// Runs the job once, to learn its calls.
fn list_faults(run: &mut dyn FnMut(&[String]) -> ExitStatus, setup: &Setup) -> Vec<String> {
    assert!(run(&[]).success());
    let mut counts = BTreeMap::<(&str, &str), u32>::new();
    let mut faults = Vec::new();
    let trace = read(&setup.root.join("trace"));
    for (start, arguments) in trace.lines().filter_map(|line| line.split_once('(')) {
        let (thread, call) = start.split_once(' ').map(|(thread, call)| (thread, call.trim())).unwrap();
        let count = counts.entry((thread, call)).or_default();
        *count += 1;
        // Standard output is not the job's, and the many pages of a scratch database are all alike.
        let is_scratch = arguments.contains(UNPACKED_PREFIX) || arguments.contains(".paneward-old>");
        if !arguments.starts_with("1<") && (call != "pwrite64" || !is_scratch || count.is_multiple_of(8)) {
            faults.extend([format!("{call}:signal=KILL:when={count}"), format!("{call}:error=ENOSPC:when={count}+")]);
        }
    }
    assert!(faults.len() >= 6, "{trace}");
    faults
}

fn run_under_strace(setup: &Setup, options: &[String]) -> ExitStatus {
    let job = format!("{}\n{}\n{}", serde_json::to_string(&setup.place.agent).unwrap(), setup.session, setup.root);
    let mut strace = Command::new("strace");
    strace.env(JOB_VARIABLE, job).args(["-fyo", setup.root.join("trace").as_str(), &format!("--trace={WRITES}")]);
    strace.args(options).arg(env::current_exe().unwrap()).args(["--exact", "--ignored"]);
    strace.arg(thread::current().name().unwrap()).output().expect("strace is installed").status
}

fn copied_streams(setup: &Setup) -> Option<Vec<Vec<u8>>> {
    let copy = setup.folder().read(Version::Current).unwrap()?;
    let read_stream = |name: &String| {
        let mut bytes = Vec::new();
        std::io::copy(&mut copy.read(name), &mut bytes).unwrap();
        bytes
    };
    Some(copy.infos().keys().map(read_stream).collect())
}

/// The store is untouched, the copy is the old one or the new one, and a second run completes it.
fn check_copier(setup: &Setup, (files, old): &(Files, Option<Vec<Vec<u8>>>), claims_success: bool) {
    assert!(setup.files() == *files);
    let interrupted = copied_streams(setup);
    setup.sync();
    assert!(interrupted == copied_streams(setup) || (interrupted == *old && !claims_success));
    setup.assert_copy_has(files);
}

/// Each file is the old one or the new one, a second run completes the job, and what was replaced has a backup.
fn check_recovery(setup: &Setup, (old, new): &(Files, Files), claims_success: bool) {
    let interrupted = setup.files();
    for path in new.keys() {
        assert!([old.get(path), new.get(path)].contains(&interrupted.get(path)), "{path}");
    }
    assert!(interrupted == *new || !claims_success);
    if setup.recovery().recover(&[], None, false).unwrap().paths.is_empty() {
        assert!(interrupted == *new);
    }
    assert!(setup.files() == *new);
    for (path, bytes) in old.iter().filter(|(path, bytes)| new[*path] != **bytes) {
        let mut beside = paneward_support::files::entries(setup.store.join(path).parent().unwrap());
        assert!(beside.any(|file| file.as_str().contains(".bak-pre-") && fs::read(file).unwrap() == *bytes), "{path}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_first_copy() {
    let prepare = || {
        let setup = amplifier::with_two_turns();
        let files = setup.files();
        (setup, (files, None))
    };
    interrupt_everywhere(COPY, prepare, check_copier);
}

#[test]
#[ignore = "needs strace"]
fn a_later_copy_with_a_compaction() {
    let prepare = || {
        let (setup, path) = Setup::claude();
        let text = read(&path);
        write(&path, first_lines(&text, 4));
        setup.sync();
        let mut rng = fastrand::Rng::with_seed(0);
        let noise: String = std::iter::repeat_with(|| rng.alphanumeric()).take(10_000).collect();
        write(&path, text + &format!("{{\"type\":\"summary\",\"summary\":\"{noise}\"}}\n"));
        let expected = (setup.files(), copied_streams(&setup));
        (setup, expected)
    };
    interrupt_everywhere(COPY, prepare, check_copier);
}

#[test]
#[ignore = "needs strace"]
fn a_later_copy_of_rows() {
    let prepare = || {
        let setup = opencode::recorded("two-turns");
        let (whole, files) = (opencode::rows(&setup), setup.files());
        opencode::execute(&setup, &opencode::delete_second_turn());
        setup.sync();
        write(setup.place.home.path(), &files[camino::Utf8Path::new("opencode.db")]);
        let old = copied_streams(&setup);
        (setup, (whole, files, old))
    };
    interrupt_everywhere(COPY, prepare, |setup, (whole, files, old), claims_success| {
        assert!(setup.files() == *files);
        let interrupted = copied_streams(setup);
        setup.sync();
        assert!(interrupted == copied_streams(setup) || (interrupted == *old && !claims_success));
        setup.delete_store();
        setup.put_back();
        assert_eq!(opencode::rows(setup), *whole);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_recovery_of_files() {
    let prepare = || {
        let setup = amplifier::with_two_turns();
        setup.sync();
        let (whole, transcript) = (setup.files(), amplifier::file(&setup, "transcript.jsonl"));
        write(&transcript, zeroed_after(&read(&transcript), 400));
        fs::remove_file(amplifier::file(&setup, "metadata.json")).unwrap();
        let damaged = setup.files();
        (setup, (damaged, whole))
    };
    interrupt_everywhere(RECOVER, prepare, check_recovery);
}

#[test]
#[ignore = "needs strace"]
fn a_recovery_of_the_earlier_version() {
    let prepare = || {
        let (setup, path) = Setup::claude();
        setup.sync();
        let earlier = setup.files();
        setup.folder().rename(Version::Current, Version::Earlier).unwrap();
        write(&path, read(&path).replace("ok: ", "no: "));
        setup.sync();
        let diverged = setup.files();
        (setup, (diverged, earlier))
    };
    interrupt_everywhere(RECOVER, prepare, |setup, expected, claims_success| {
        check_recovery(setup, expected, claims_success);
        setup.assert_copy_has(&expected.1);
    });
}

fn interrupt_recovery_of_rows(damage: fn(&Setup)) {
    const MESSAGES: [&str; 2] = ["message", "part"];
    let prepare = || {
        let setup = opencode::recorded("two-turns");
        setup.sync();
        let (whole, new) = (opencode::rows(&setup), opencode::rows_of(&setup, &MESSAGES));
        damage(&setup);
        let old = opencode::rows_of(&setup, &MESSAGES);
        (setup, (whole, old, new))
    };
    interrupt_everywhere(RECOVER, prepare, |setup, (whole, old, new), claims_success| {
        // Opening a database mends it, which the second run must not depend on.
        let twin = Setup::new(setup.place.agent, opencode::SESSION);
        setup.files().iter().for_each(|(path, bytes)| write(&twin.store.join(path), bytes));
        let interrupted = opencode::rows_of(&twin, &MESSAGES);
        assert!(interrupted == *new || (interrupted == *old && !claims_success));
        setup.recover();
        assert_eq!(opencode::rows(setup), *whole);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_recovery_of_rows() {
    interrupt_recovery_of_rows(|setup| opencode::execute(setup, &opencode::delete_second_turn()));
}

#[test]
#[ignore = "needs strace"]
fn a_recovery_of_a_database() {
    interrupt_recovery_of_rows(Setup::delete_store);
}
