//! What becomes of a copy that is damaged or from a later paneward, and of one that its store has left.

use std::fs;

use super::setup::{Setup, first_lines, read, write, zeroed_after};
use crate::copies::Version;

#[test]
fn a_damaged_copy_is_never_put_back_and_the_copier_replaces_it() {
    let (setup, path) = Setup::claude();
    setup.sync();
    let (whole, files) = (read(&path), setup.files());
    let copy = setup.folder().path_of(Version::Current);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[500] ^= 1;
    write(&copy, bytes);

    write(&path, first_lines(&whole, 3));
    for result in
        [setup.recovery().recover(&[], None, false).map(drop), setup.recovery().put_back_missing(&[], false).map(drop)]
    {
        assert!(result.unwrap_err().to_string().contains("it is damaged"));
    }
    assert_eq!(read(&path), first_lines(&whole, 3));

    write(&path, &whole);
    setup.sync();
    setup.assert_copy_has(&files);
}

#[test]
fn a_copy_of_a_later_version_is_refused_and_left_alone() {
    let (setup, _path) = Setup::claude();
    setup.sync();
    let copy = setup.folder().path_of(Version::Current);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[8..16].copy_from_slice([2, !2].map(u32::to_le_bytes).as_flattened());
    write(&copy, &bytes);
    assert_eq!(setup.try_sync().unwrap_err().hint(), "upgrade paneward");
    assert!(fs::read(copy).unwrap() == bytes);
}

#[test]
fn a_transcript_that_is_cut_or_zeroed_at_any_line_takes_nothing_from_the_copy() {
    let (setup, path) = Setup::claude();
    setup.sync();
    let whole = read(&path);
    for lines in 0..whole.lines().count() {
        let kept = first_lines(&whole, lines);
        for damaged in [zeroed_after(&whole, kept.len() + 9), kept.into_bytes()] {
            write(&path, damaged);
            setup.sync();
            setup.put_back();
            assert!(read(&path) == whole, "after {lines} lines");
        }
    }
    assert_eq!(setup.folder().versions(), [Version::Current]);
}

#[test]
fn the_oldest_of_the_most_versions_can_be_recovered() {
    let (setup, path) = Setup::claude();
    setup.sync();
    let whole = read(&path);
    let variant = |number: u32| whole.replace("ok: ", &format!("ok {number}: "));
    for number in 1..=10 {
        write(&path, variant(number));
        setup.sync();
    }
    assert_eq!(setup.folder().versions()[1..], (3..=10).map(Version::Other).collect::<Vec<_>>());
    setup.recovery().recover(&[], Some(Version::Other(3)), false).unwrap();
    assert!(read(&path) == variant(3));
    assert!(setup.recover().paths.is_empty());
}
