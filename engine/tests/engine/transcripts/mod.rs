//! Diagnosis, repair and rewind of damaged transcripts, on bytes in memory.

mod amplifier;
mod claude;
mod codex;
mod qwen;
mod pi;
mod support;
mod tally;
