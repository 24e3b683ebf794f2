//! Running asynchronous code from a command.

use paneward_live::Error;

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Error::io("start the network's runtime"))?;
    let result = runtime.block_on(work);
    // A look-up of a host's name cannot be interrupted, and must not hold up the command's exit.
    runtime.shutdown_background();
    result
}
