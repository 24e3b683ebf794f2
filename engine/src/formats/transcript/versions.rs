//! Tells a transcript whose format may have changed from one that a tested version could have written.

/// Whether `version` has a higher major number than `tested`. A version that does not start with a number has not.
pub(crate) fn is_later_major(version: &str, tested: &str) -> bool {
    major(version) > major(tested)
}

fn major(version: &str) -> Option<u64> {
    version.split('.').next()?.parse().ok()
}
