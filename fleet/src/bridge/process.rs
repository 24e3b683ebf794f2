//! The life of the bridge's process.

use std::io;
use std::time::Duration;

use paneward_live::{Error, StateDir, fleet};

use super::shared::Bridge;
use super::{decisions, feeds, requests, summaries};
use crate::link::{self, Link};
use crate::membership::Membership;
use crate::runtime::block_on;
use crate::server::Server;

const SAVE_AT_MOST_EVERY: Duration = Duration::from_millis(250);

/// Runs until standard input ends, which the daemon holds open.
pub fn run(state: &StateDir) -> Result<(), Error> {
    let exit_with_daemon = || {
        // An error is as good as the end.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        // Nothing needs saving: the next bridge asks the server how far this one has come.
        std::process::exit(0);
    };
    std::thread::Builder::new().spawn(exit_with_daemon).map_err(Error::io("start a thread"))?;

    let lock = link::open_lock(state)?;
    lock.lock().map_err(Error::io("wait for the previous bridge"))?;
    link::sign_lock(&lock, fleet::boot_time());

    let membership = Membership::load(state)?;
    let Link { mut position, joining, .. } = Link::load(state)?;
    // What was sent before `fleet join` may have gone to another server, or under another name.
    if let Some(position) = position.as_mut().filter(|_| joining != membership.joining) {
        position.sent = 0;
    }
    let link = Link { position, joining: membership.joining.clone(), pid: Some(std::process::id()), ..Link::default() };
    let panes = feeds::watch_panes(state)?;
    block_on(async {
        let bridge = Bridge::new(state, Server::connect_in_background(&membership).await?, link, lock, panes)?;
        tokio::select! {
            never = summaries::keep_publishing(&bridge) => match never {},
            never = decisions::keep_publishing(&bridge) => match never {},
            never = requests::keep_checking_server(&bridge) => match never {},
            result = requests::serve(&bridge) => result,
            () = keep_link_saved(&bridge) => Ok(()),
        }
    })
}

async fn keep_link_saved(bridge: &Bridge) {
    let mut changes = bridge.link.subscribe();
    while changes.changed().await.is_ok() {
        bridge.save_link().await;
        tokio::time::sleep(SAVE_AT_MOST_EVERY).await;
    }
}
