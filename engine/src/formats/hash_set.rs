//! A set of 64-bit hashes in little more than their own size. A hash table would take up to three times that as it grows.

/// Each bucket stays small enough for an insertion in its middle to be cheap.
const BUCKET_BITS: u32 = 10;

#[derive(Default)]
pub(crate) struct CompactHashSet {
    /// Sorted lists, by the hash's highest bits. There are none until the first insertion.
    buckets: Vec<Vec<u64>>,
}

fn bucket_of(hash: u64) -> usize {
    (hash >> (u64::BITS - BUCKET_BITS)) as usize
}

impl CompactHashSet {
    pub(crate) fn contains(&self, hash: u64) -> bool {
        self.buckets.get(bucket_of(hash)).is_some_and(|bucket| bucket.binary_search(&hash).is_ok())
    }

    pub(crate) fn insert(&mut self, hash: u64) {
        self.buckets.resize_with(1 << BUCKET_BITS, Vec::new);
        let bucket = &mut self.buckets[bucket_of(hash)];
        if let Err(position) = bucket.binary_search(&hash) {
            if bucket.len() == bucket.capacity() {
                bucket.reserve_exact(bucket.len() / 8 + 1);
            }
            bucket.insert(position, hash);
        }
    }
}
