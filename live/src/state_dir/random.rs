//! Random identifiers.

use paneward_engine::HolderId;

use crate::{Error, sys};

/// A JSON reader that keeps numbers as doubles holds this many bits exactly.
const TICKET_BITS: u32 = 53;

/// A number that identifies one queued prompt.
pub fn new_ticket() -> Result<u64, Error> {
    let number = u64::from_le_bytes(random_bytes()?);
    Ok(number >> (u64::BITS - TICKET_BITS))
}

pub(crate) fn new_holder_id() -> Result<HolderId, Error> {
    let number = u64::from_le_bytes(random_bytes()?);
    Ok(format!("{number:016x}").as_str().into())
}

pub(crate) fn new_token() -> Result<String, Error> {
    Ok(format!("{:032x}", u128::from_le_bytes(random_bytes()?)))
}

pub(super) fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    sys::fill_random(&mut bytes).map_err(Error::io("get random bytes"))?;
    Ok(bytes)
}
