//! Prints the reports of `extension check` and `doctor`.

use anyhow::Result;
use kodelet_host::{Finding, Severity};
use serde_json::json;

use crate::{
    exit::Exit,
    terminal::{inert, print, print_json},
};

/// Any fault is a failure.
pub fn report(findings: &[Finding], json: bool) -> Result<Exit> {
    let is_ok = findings.iter().all(|finding| finding.severity != Severity::Fault);
    if json {
        print_json(&json!({ "ok": is_ok, "findings": findings }))?;
    } else {
        for Finding { severity, name, message } in findings {
            let label = match severity {
                Severity::Ok => "ok",
                Severity::Warning => "warning",
                Severity::Fault => "FAULT",
            };
            print(&inert(&format!("{label:<8} {name}: {}", message.replace('\n', "\n         "))))?;
        }
    }
    Ok(if is_ok { Exit::Success } else { Exit::Failure })
}
