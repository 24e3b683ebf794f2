//! Several machines, each a home of its own, with the real nats-server on loopback.

mod commands;
mod control;
mod faults;
mod machine;
mod proxy;
mod servers;
mod setup;
