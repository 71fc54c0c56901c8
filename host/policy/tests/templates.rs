//! Custom tools' command templates, against real bash.

use kodelet_policy::{CommandTemplate, TemplateError};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn a_template_that_would_let_a_value_be_code_is_refused() {
    let parse = |template| CommandTemplate::parse(template, &["a".to_owned()]).map(drop);
    for template in [
        "sh -c 'echo {a}'",
        "eval echo {a}",
        "echo `echo {a}`",
        "cat <<END\n{a}\nEND",
        "echo $(({a}))",
        "echo # {a}",
        "n={a}; echo $((n+1))",
        "n={a}; echo ${x:n}",
        "declare -i n={a}",
        "let n={a}",
        "echo {a} | sh",
        "x={a}; eval $x",
        "ssh h echo {a}",
        "printf -v {a} x",
        "{a} x",
        "python3 -c 'print({a})'",
    ] {
        assert_eq!(parse(template), Err(TemplateError::Unsafe), "{template}");
    }
    assert_eq!(parse("wc {b}"), Err(TemplateError::Undeclared("b".into())));
    assert_eq!(parse(r#"sh -c 'echo "$1" ${a}' sh {a} | awk '{print}' > {a}.txt"#), Ok(()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, cases: 100, ..Default::default() })]

    #[test]
    fn bash_receives_a_value_exactly_in_any_quoting(value in "[a-c '\"`$;&|<>(){}\\[\\]*?!#~\\\\\né]{0,12}") {
        let template = r#"printf '%s|' {a} '<{a}>' "<{a}>" "$(printf '%s.' {a})""#;
        let command = CommandTemplate::parse(template, &["a".to_owned()]).unwrap().render(&[&value]).unwrap();
        let output = std::process::Command::new("bash").args(["-c", &command]).output().unwrap();
        prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{value}|<{value}>|<{value}>|{value}.|"));
    }
}
