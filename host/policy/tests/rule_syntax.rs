use kodelet_policy::{Rule, Verdict};

#[test]
fn a_rule_that_would_silently_miss_is_refused_or_flagged() {
    let parse = |text| Rule::parse(Verdict::Deny, text, "test");
    for wrong in [
        "bash(a *), bash(b *)",
        "bash(a) - bash(b)",
        "bash(a) file_read(b)",
        "bash(a\u{200b} *)",
        r"file_write(a\/)",
    ] {
        assert!(parse(wrong).is_err(), "{wrong}");
    }
    for right in ["bash(echo $(a) $(b))", "bash(grep ')' *)", "file_read(a (1)/b (2))"] {
        assert_eq!(parse(right).unwrap().flaw(), None, "{right}");
    }
    assert!(
        ["bash(cmd=rm *)", "bash(command:rm *)"]
            .into_iter()
            .all(|text| parse(text).unwrap().flaw().is_some())
    );
}
