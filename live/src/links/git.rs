//! Finding the worktree and the branch that a directory is in, without running git.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Location;
use paneward_engine::links::Worktree;
use paneward_support::files::open_regular;

use crate::stores::real;

/// `None` if the directory is in no worktree that can be read. A directory that is gone counts as its nearest parent.
pub fn locate(directory: &Location) -> Option<Worktree> {
    let existing = directory.path().ancestors().find(|ancestor| ancestor.is_dir())?;
    let (found, _trust) = gix_discover::upwards(existing.as_std_path()).ok()?;
    let (git_directory, root) = found.into_repository_and_work_tree_directories();
    let git_directory = Utf8PathBuf::try_from(git_directory).ok()?;
    let root = Utf8PathBuf::try_from(root?).ok()?;

    // Only a linked worktree has a `commondir`, which leads to the repository that it shares.
    let repository = match read_text(&git_directory.join("commondir")) {
        Ok(common) => real(&git_directory.join(common.trim_end())),
        Err(_) => real(&git_directory),
    };
    let branch = current_branch(&git_directory, repository.path());
    Some(Worktree { root: real(&root), branch, repository })
}

/// `None` if `HEAD` is detached or unreadable, or names a branch that has no commit yet.
fn current_branch(git_directory: &Utf8Path, repository: &Utf8Path) -> Option<String> {
    let head = read_text(&git_directory.join("HEAD")).ok()?;
    let reference = head.strip_prefix("ref: ")?.trim_end();
    let branch = reference.strip_prefix("refs/heads/")?;
    if repository.join(reference).is_file() || is_packed(repository, reference) {
        Some(branch.to_owned())
    } else {
        None
    }
}

fn is_packed(repository: &Utf8Path, reference: &str) -> bool {
    let Ok(packed) = read_text(&repository.join("packed-refs")) else { return false };
    packed.lines().any(|line| line.split_once(' ').is_some_and(|(_commit, name)| name == reference))
}

fn read_text(path: &Utf8Path) -> io::Result<String> {
    io::read_to_string(open_regular(path)?)
}
