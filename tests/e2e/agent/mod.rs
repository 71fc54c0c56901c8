//! `kodelet run` against a scripted model.

mod conversations;
mod lifecycle;
mod models;
mod safety;
mod skills;
