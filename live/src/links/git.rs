//! Which worktree a directory is in, without running git.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use paneward_engine::Location;
use paneward_engine::links::Worktree;
use paneward_support::files::open_regular;

use crate::stores::real;

/// Without symbolic links, as far as it exists.
pub(super) fn resolve(path: &Location) -> Location {
    let existing =
        path.path().ancestors().find_map(|it| Some((it.canonicalize_utf8().ok()?, path.path().strip_prefix(it).ok()?)));
    let Some((mut resolved, rest)) = existing else { return path.clone() };
    for component in rest.components() {
        if component == Utf8Component::ParentDir { _ = resolved.pop() } else { resolved.push(component) }
    }
    resolved.into()
}

pub fn locate(directory: &Location) -> Option<Worktree> {
    let existing = directory.path().ancestors().find(|it| it.is_dir())?;
    let (own, root) = gix_discover::upwards(existing.as_std_path()).ok()?.0.into_repository_and_work_tree_directories();
    let (own, root) = (Utf8PathBuf::try_from(own).ok()?, Utf8PathBuf::try_from(root?).ok()?);
    let repository = real(&own.join(read_text(&own.join("commondir")).unwrap_or_default().trim_end()));
    Some(Worktree { root: real(&root), branch: branch(&own, repository.path()), repository })
}

fn branch(own: &Utf8Path, repository: &Utf8Path) -> Option<String> {
    let head = read_text(&own.join("HEAD")).ok()?;
    let reference = head.strip_prefix("ref: ")?.trim_end();
    let is_packed = || {
        read_text(&repository.join("packed-refs"))
            .is_ok_and(|all| all.lines().any(|it| it.split_once(' ').is_some_and(|it| it.1 == reference)))
    };
    Some(reference.strip_prefix("refs/heads/")?.to_owned())
        .filter(|_| repository.join(reference).is_file() || is_packed())
}

fn read_text(path: &Utf8Path) -> std::io::Result<String> {
    std::io::read_to_string(open_regular(path)?)
}
