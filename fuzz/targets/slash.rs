//! A slash command's parts are all pieces of what was typed.

#![no_main]

libfuzzer_sys::fuzz_target!(|typed: &str| {
    if let Some((command, text)) = kodelet_host::protocol::parse_slash_command(typed) {
        assert!(
            command
                .flags
                .iter()
                .all(|(key, value)| typed.contains(&format!("{key}=")) && typed.contains(value))
        );
        assert!(text.split(' ').all(|word| typed.contains(word)));
    }
});
