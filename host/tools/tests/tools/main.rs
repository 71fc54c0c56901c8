//! The built-in tools, called through a real host.

mod bash;
mod confinement;
mod patch;
mod read;
mod search;
mod support;
mod web;
mod write;
