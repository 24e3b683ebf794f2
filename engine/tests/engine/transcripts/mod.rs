//! Diagnosis, repair and rewind of damaged transcripts, on bytes in memory.

mod amplifier;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod pi;
mod qwen;
mod support;
mod tally;
