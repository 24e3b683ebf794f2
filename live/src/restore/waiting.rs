//! What a restore may have to wait for before it can plan.

use camino::Utf8PathBuf;
use paneward_engine::PaneName;

pub enum WaitingFor {
    /// Another restore holds this lock file, and has written its pid there.
    OtherRestore { lock: Utf8PathBuf },
    /// Another host was told to resume this pane, and has not reported the launch yet.
    Host { pane: PaneName },
}
