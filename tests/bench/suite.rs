//! What is compared with what, and the targets.

use crate::{
    payload::Shape,
    trial::{Company, Load, Server, Trial},
};

const MIB: usize = 1 << 20;
const SMALL: Load = Load { shape: Shape::Code, bytes: 100, in_flight: 1 };
const BUSY: Load = Load { in_flight: 64, ..SMALL };

pub struct Row {
    pub name: String,
    pub subject: Trial,
    pub baseline: Option<Trial>,
    pub ratio: Ratio,
    pub target: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Ratio {
    /// The subject's time over this many of the baseline's. Lower is better.
    Cost { of: &'static str, times: f64 },
    /// The baseline's time over the subject's. Higher is better.
    Speed { over: &'static str },
}

fn sized(bytes: usize) -> Load {
    Load { bytes, ..SMALL }
}

fn ours(server: Server, load: Load) -> Trial {
    Trial::Host(server, load, Company::default())
}

fn guarded(guards: usize, load: Load) -> Trial {
    Trial::Host(Server::Null, load, Company { guards, ..Company::default() })
}

fn row(
    name: &str,
    subject: Trial,
    baseline: Trial,
    ratio: Ratio,
    target: impl Into<Option<f64>>,
) -> Row {
    Row { name: name.to_owned(), subject, baseline: Some(baseline), ratio, target: target.into() }
}

pub fn rows() -> Vec<Row> {
    use Server::{BareNode, Null, Rmcp, RustSdk, TsMcp, TsSdk};
    use Trial::{Floor, Mcp, Start};
    let floor = Ratio::Cost { of: "floor", times: 1.0 };
    let rmcp = Ratio::Speed { over: "rmcp" };
    let mcp = Ratio::Speed { over: "the MCP SDK" };
    let one_core = |trial| Trial::OneCore(Box::new(trial));
    vec![
        row("null, sequential", ours(Null, SMALL), Floor(SMALL), floor, 1.4),
        row(
            "null, 64 in flight",
            ours(Null, BUSY),
            Floor(SMALL),
            Ratio::Speed { over: "floor" },
            5.0,
        ),
        row("null, 1 MiB", ours(Null, sized(MIB)), Floor(sized(MIB)), floor, 3.3),
        row("null, 16 MiB", ours(Null, sized(16 * MIB)), Floor(sized(16 * MIB)), floor, 3.3),
        row(
            "3 guards",
            guarded(3, SMALL),
            Floor(SMALL),
            Ratio::Cost { of: "7 floors", times: 7.0 },
            1.5,
        ),
        row(
            "3 guards, 100 KB",
            guarded(3, sized(100_000)),
            Floor(SMALL),
            Ratio::Cost { of: "small floor", times: 1.0 },
            130.0,
        ),
        row("update through a sanitiser", Trial::Updates, Floor(SMALL), floor, 3.2),
        row("Rust SDK, sequential", ours(RustSdk, SMALL), Mcp(Rmcp, SMALL), rmcp, 4.0),
        row("Rust SDK, 64 in flight", ours(RustSdk, BUSY), Mcp(Rmcp, BUSY), rmcp, 15.0),
        row("Rust SDK, 1 MiB", ours(RustSdk, sized(MIB)), Mcp(Rmcp, sized(MIB)), rmcp, 2.0),
        row(
            "Rust SDK, sequential, one core",
            one_core(ours(RustSdk, SMALL)),
            one_core(Mcp(Rmcp, SMALL)),
            rmcp,
            4.0,
        ),
        row("the floor itself, sequential", Floor(SMALL), Mcp(Rmcp, SMALL), rmcp, None),
        row("TypeScript SDK, sequential", ours(TsSdk, SMALL), Floor(SMALL), floor, 3.5),
        row(
            "TypeScript SDK, sequential, against MCP",
            ours(TsSdk, SMALL),
            Mcp(TsMcp, SMALL),
            mcp,
            None,
        ),
        row("TypeScript SDK, 64 in flight", ours(TsSdk, BUSY), Mcp(TsMcp, BUSY), mcp, 8.0),
        row("TypeScript SDK, 1 MiB", ours(TsSdk, sized(MIB)), Mcp(TsMcp, sized(MIB)), mcp, None),
        row(
            "TypeScript SDK, 16 MiB",
            ours(TsSdk, sized(16 * MIB)),
            Floor(sized(16 * MIB)),
            floor,
            12.0,
        ),
        row(
            "TypeScript SDK, start",
            Start(TsSdk),
            Start(BareNode),
            Ratio::Cost { of: "bare Node", times: 1.0 },
            1.7,
        ),
    ]
}
