//! No agent is said to have a capability that its code lacks.

#![allow(clippy::disallowed_methods, reason = "the screens are files")]

use paneward_engine::agents::capabilities::{Capability, Support};
use paneward_engine::agents::{self, BackgroundWork, SelfReport};
use paneward_engine::formats::screen::Screen;

#[test]
fn the_declared_limits_agree_with_what_each_agent_implements() {
    for (kind, agent) in agents::profiles() {
        let path = format!("{}/tests/engine/agents/screens/{kind}-command.txt", env!("CARGO_MANIFEST_DIR"));
        let dialog =
            std::fs::read_to_string(path).ok().and_then(|drawn| agent.permission_dialog(&Screen::parse(&drawn)));
        for (capability, is_implemented) in [
            (Capability::Naming, !matches!(agent.self_report(), SelfReport::None)),
            (Capability::Answer, dialog.is_some()),
            (Capability::Proof, agent.repair().is_some()),
            (Capability::Links, agent.write_parser().is_some()),
        ] {
            let is_declared = !matches!(capability.support_by(agent), Support::No(_));
            assert_eq!(is_declared, is_implemented, "{kind}: {capability:?}");
        }
        let is_reported = !matches!(agent.background_work(), BackgroundWork::Unreported);
        assert_eq!(Capability::Background.support_by(agent) == Support::Yes, is_reported, "{kind}");
    }
}
