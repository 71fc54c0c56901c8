//! No input makes a hook panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kodelet_bridges::hook::exercise(bytes));
