//! One decision of a policy with 1,000 rules, none of which matches early.

use std::{
    hint::black_box,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use kodelet_host::policy::{
    Effect, PathUse, Policy, PolicySettings, Rule, Subject, Use, Verdict, shell::Script,
};
use serde::{Deserialize, Serialize};

use crate::measure::{Sample, repeat};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Decision {
    Field,
    Path,
    /// With the parsing.
    Shell,
}

impl Decision {
    /// Every rule is about the tool that is called, which is the worst case.
    fn rule(self, n: usize) -> String {
        match self {
            Self::Field => format!("deploy(target=region-{n}-*)"),
            Self::Path if n.is_multiple_of(10) => format!("file_read(**/*.ext{n})"),
            Self::Path => format!("file_read(services/s{n}/**)"),
            Self::Shell => {
                format!("bash({} sub{n} *)", ["git", "cargo", "npm", "docker", "kubectl"][n % 5])
            }
        }
    }

    pub async fn run(self) -> Sample {
        let verdicts = [Verdict::Deny, Verdict::Ask, Verdict::Allow];
        let rules = (0..1000)
            .map(|n| Rule::parse(verdicts[n % 3], &self.rule(n), "bench").unwrap())
            .collect();
        let policy = Arc::new(Policy::new(PolicySettings {
            rules,
            ..PolicySettings::new("/project", "/home")
        }));
        let calls = Arc::new(AtomicUsize::new(0));
        repeat(1, Duration::ZERO, move || {
            // Different each time, so that no cache answers.
            let n = calls.fetch_add(1, Ordering::Relaxed);
            let (input, path) = (
                format!(r#"{{"target":"region-x{n}"}}"#),
                PathBuf::from(format!("/project/services/api/src/m{n}.rs")),
            );
            let paths = [PathUse { written: path.clone(), resolved: path, how: Use::Read }];
            let line =
                format!("git -C . diff --stat HEAD~{n} | head -n 20 && cargo test 'case {n}' 2>&1");
            let script = (self == Self::Shell)
                .then(|| Script::analyse(&line, Path::new("/project"), Path::new("/home")));
            let subject = match self {
                Self::Field => Subject { tool: "deploy", input: &input, ..Subject::default() },
                Self::Path => Subject { tool: "file_read", paths: &paths, ..Subject::default() },
                Self::Shell => {
                    Subject { tool: "bash", script: script.as_ref(), ..Subject::default() }
                }
            };
            assert_eq!(
                black_box(policy.decide(&Subject { effect: Some(Effect::Command), ..subject }))
                    .decision()
                    .decided_by,
                "tier"
            );
            async {}
        })
        .await
    }
}
