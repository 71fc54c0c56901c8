//! What is compared with what, and the targets.

use crate::{
    agent::Stretch,
    commands::Invocation,
    decisions::Decision,
    payload::Shape,
    trial::{Company, Load, Server, Trial},
};

const MIB: usize = 1 << 20;
const SMALL: Load = Load { shape: Shape::Code, bytes: 100, in_flight: 1 };
const BUSY: Load = Load { in_flight: 64, ..SMALL };
const ALONE: Company = Company {
    guards: 0,
    filtered_guards: 0,
    observers: 0,
    extensions: 0,
    tools: 0,
    has_stuck_call: false,
};

const FLOOR: Figure = Figure::Cost { of: "floor", times: 1.0 };
const RMCP: Figure = Figure::Speed { over: "rmcp" };
const MCP_SDK: Figure = Figure::Speed { over: "the MCP SDK" };
const WITHOUT: Figure = Figure::Cost { of: "without", times: 1.0 };

pub struct Row {
    pub name: String,
    pub subject: Trial,
    pub baseline: Option<Trial>,
    pub figure: Figure,
    pub target: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Figure {
    /// The subject's time over this many of the baseline's. Lower is better.
    Cost {
        of: &'static str,
        times: f64,
    },
    /// The baseline's time over the subject's. Higher is better.
    Speed {
        over: &'static str,
    },
    /// The subject's time, in a unit of this many microseconds.
    Time {
        unit: &'static str,
        microseconds: f64,
    },
    /// How much more memory the subject takes at its peak than the baseline, in these units.
    Growth {
        of: &'static str,
        bytes: usize,
    },
    Memory,
    WakeUps,
}

fn sized(bytes: usize) -> Load {
    Load { bytes, ..SMALL }
}

fn ours(server: Server, load: Load) -> Trial {
    Trial::Host(server, load, ALONE)
}

fn null(load: Load) -> Trial {
    ours(Server::Null, load)
}

fn among(company: Company) -> Trial {
    Trial::Host(Server::Null, SMALL, company)
}

fn one_core(trial: Trial) -> Trial {
    Trial::OneCore(Box::new(trial))
}

fn row(
    name: &str,
    subject: Trial,
    baseline: impl Into<Option<Trial>>,
    figure: Figure,
    target: impl Into<Option<f64>>,
) -> Row {
    Row { name: name.to_owned(), subject, baseline: baseline.into(), figure, target: target.into() }
}

pub fn rows() -> Vec<Row> {
    [host(), guards(), sdks(), bridges(), growth(), commands()].into_iter().flatten().collect()
}

fn host() -> Vec<Row> {
    let against_floor =
        |name, load, target: Option<f64>| row(name, null(load), Trial::Floor(load), FLOOR, target);
    let in_flight = |name, in_flight, target: Option<f64>| {
        row(
            name,
            null(Load { in_flight, ..SMALL }),
            Trial::Floor(SMALL),
            Figure::Speed { over: "floor" },
            target,
        )
    };
    vec![
        against_floor("Host, sequential", SMALL, Some(1.4)),
        row(
            "Host, sequential, one core",
            one_core(null(SMALL)),
            one_core(Trial::Floor(SMALL)),
            FLOOR,
            None,
        ),
        in_flight("Host, 8 in flight", 8, None),
        in_flight("Host, 64 in flight", 64, Some(5.0)),
        in_flight("Host, 1,024 in flight", 1024, None),
        against_floor("Host, 10 KB", sized(10_000), None),
        against_floor("Host, 1 MiB", sized(MIB), Some(3.3)),
        against_floor(
            "Host, 1 MiB, not ASCII",
            Load { shape: Shape::NonAscii, ..sized(MIB) },
            None,
        ),
        against_floor("Host, 1 MiB, deep JSON", Load { shape: Shape::Deep, ..sized(MIB) }, None),
        against_floor("Host, 16 MiB", sized(16 * MIB), Some(3.3)),
        against_floor("Host, 32 MiB", sized(32 * MIB), None),
        row(
            "Host, memory for 1 MiB",
            null(sized(MIB)),
            null(SMALL),
            Figure::Growth { of: "payload", bytes: MIB },
            4.0,
        ),
        row(
            "Host, memory for 16 MiB",
            null(sized(16 * MIB)),
            null(SMALL),
            Figure::Growth { of: "payload", bytes: 16 * MIB },
            4.0,
        ),
        row("Idle host, memory", Trial::Idle, None, Figure::Memory, 6.0),
        row("Idle host, wake-ups", Trial::Idle, None, Figure::WakeUps, 0.0),
    ]
}

fn guards() -> Vec<Row> {
    let guarded = |name, guards, of, target: Option<f64>| {
        let hops = Figure::Cost { of, times: (2 * guards + 1) as f64 };
        row(name, among(Company { guards, ..ALONE }), Trial::Floor(SMALL), hops, target)
    };
    let large = Trial::Host(Server::Null, sized(100_000), Company { guards: 3, ..ALONE });
    let microseconds = Figure::Time { unit: "µs", microseconds: 1.0 };
    vec![
        guarded("1 guard", 1, "3 floors", None),
        guarded("3 guards", 3, "7 floors", Some(1.5)),
        guarded("10 guards", 10, "21 floors", None),
        row(
            "3 guards, 100 KB",
            large,
            Trial::Floor(SMALL),
            Figure::Cost { of: "small floor", times: 1.0 },
            130.0,
        ),
        row("An update through a sanitiser", Trial::Updates, Trial::Floor(SMALL), FLOOR, 3.2),
        row(
            "10 guards of other tools",
            among(Company { filtered_guards: 10, ..ALONE }),
            null(SMALL),
            WITHOUT,
            None,
        ),
        row(
            "3 slow observers",
            among(Company { observers: 3, ..ALONE }),
            null(SMALL),
            WITHOUT,
            None,
        ),
        row(
            "Beside a stuck extension",
            among(Company { has_stuck_call: true, ..ALONE }),
            null(SMALL),
            WITHOUT,
            None,
        ),
        row("1,000 rules, a field", Trial::Decide(Decision::Field), None, microseconds, 20.0),
        row("1,000 rules, a path", Trial::Decide(Decision::Path), None, microseconds, 20.0),
        row("1,000 rules, a shell line", Trial::Decide(Decision::Shell), None, microseconds, 100.0),
    ]
}

fn sdks() -> Vec<Row> {
    use Server::{BareNode, Python, Rmcp, RustSdk, TsMcp, TsSdk};
    use Trial::{Floor, Mcp, Start};
    vec![
        row("Rust SDK, sequential", ours(RustSdk, SMALL), Mcp(Rmcp, SMALL), RMCP, 4.0),
        row("The floor itself, sequential", Floor(SMALL), Mcp(Rmcp, SMALL), RMCP, None),
        row(
            "Rust SDK, sequential, one core",
            one_core(ours(RustSdk, SMALL)),
            one_core(Mcp(Rmcp, SMALL)),
            RMCP,
            4.0,
        ),
        row("Rust SDK, 64 in flight", ours(RustSdk, BUSY), Mcp(Rmcp, BUSY), RMCP, 15.0),
        row("Rust SDK, 1 MiB", ours(RustSdk, sized(MIB)), Mcp(Rmcp, sized(MIB)), RMCP, 2.0),
        row("TypeScript SDK, sequential", ours(TsSdk, SMALL), Floor(SMALL), FLOOR, 3.5),
        row(
            "TypeScript SDK, sequential, against MCP",
            ours(TsSdk, SMALL),
            Mcp(TsMcp, SMALL),
            MCP_SDK,
            None,
        ),
        row("TypeScript SDK, 64 in flight", ours(TsSdk, BUSY), Mcp(TsMcp, BUSY), MCP_SDK, 8.0),
        row(
            "TypeScript SDK, 1 MiB",
            ours(TsSdk, sized(MIB)),
            Mcp(TsMcp, sized(MIB)),
            MCP_SDK,
            None,
        ),
        row(
            "TypeScript SDK, 16 MiB",
            ours(TsSdk, sized(16 * MIB)),
            Floor(sized(16 * MIB)),
            FLOOR,
            12.0,
        ),
        row(
            "TypeScript SDK, start",
            Start(TsSdk),
            Start(BareNode),
            Figure::Cost { of: "bare Node", times: 1.0 },
            1.7,
        ),
        row("Upstream's Python SDK, sequential", ours(Python, SMALL), Floor(SMALL), FLOOR, None),
        row(
            "Upstream's Python SDK, 1 MiB",
            ours(Python, sized(MIB)),
            Floor(sized(MIB)),
            FLOOR,
            None,
        ),
    ]
}

fn bridges() -> Vec<Row> {
    let served = |name, load, target: Option<f64>| {
        row(
            name,
            Trial::Mcp(Server::Gateway, load),
            Trial::Mcp(Server::TsMcp, load),
            MCP_SDK,
            target,
        )
    };
    let (hook, node) = (Trial::Command(Invocation::Hook), Trial::Command(Invocation::NodeHook));
    vec![
        served("`mcp`, sequential", SMALL, Some(1.0)),
        row(
            "`mcp`, sequential, one core",
            one_core(Trial::Mcp(Server::Gateway, SMALL)),
            one_core(Trial::Mcp(Server::TsMcp, SMALL)),
            MCP_SDK,
            None,
        ),
        served("`mcp`, 64 in flight", BUSY, None),
        served("`mcp`, 1 MiB", sized(MIB), None),
        row(
            "`Client`, an inline tool call",
            Trial::Agent(Stretch::ClientCall { is_inline: true }),
            Trial::Agent(Stretch::ClientCall { is_inline: false }),
            Figure::Cost { of: "a spawned one", times: 1.0 },
            None,
        ),
        row(
            "`hook`, a warm TypeScript guard",
            hook,
            node,
            Figure::Cost { of: "bare Node", times: 1.0 },
            0.15,
        ),
    ]
}

/// Ten times the size should cost at most ten times the time and memory.
fn growth() -> Vec<Row> {
    let tenth = Figure::Cost { of: "a tenth of it", times: 1.0 };
    let extensions = |extensions| Company { extensions, ..ALONE };
    let tools = |tools| Company { tools, ..ALONE };
    vec![
        row("A call among 200 extensions", among(extensions(200)), null(SMALL), WITHOUT, None),
        row("A call among 5,000 tools", among(tools(5000)), null(SMALL), WITHOUT, None),
        row(
            "Starting 200 extensions",
            Trial::Boot(extensions(200)),
            Trial::Boot(extensions(20)),
            tenth,
            None,
        ),
        row(
            "Starting with 5,000 tools",
            Trial::Boot(tools(5000)),
            Trial::Boot(tools(500)),
            tenth,
            None,
        ),
        row("A call of 10 MiB", null(sized(10 * MIB)), null(sized(MIB)), tenth, None),
    ]
}

fn commands() -> Vec<Row> {
    use Invocation::{CallRust, CallTypeScript, Grep, List, ListSkills, Ripgrep};
    use Trial::Command;
    let milliseconds = Figure::Time { unit: "ms", microseconds: 1000.0 };
    let typescript = |installed, is_lazy| Command(CallTypeScript { installed, is_lazy });
    vec![
        row("`extension list`, 100 extensions", Command(List(100)), None, milliseconds, 10.0),
        row("`skill list`, 1,000 skills", Command(ListSkills(1000)), None, milliseconds, 50.0),
        row("`tool call`, Rust", Command(CallRust), None, milliseconds, 10.0),
        row(
            "`tool call`, 20 lazy TypeScript",
            typescript(20, true),
            typescript(1, true),
            Figure::Cost { of: "one", times: 1.0 },
            1.2,
        ),
        row(
            "`tool call`, 20 eager TypeScript",
            typescript(20, false),
            typescript(1, false),
            Figure::Cost { of: "20 in a row", times: 20.0 },
            None,
        ),
        row(
            "`tool call grep_tool`, a large tree",
            Command(Grep),
            Command(Ripgrep),
            Figure::Cost { of: "rg", times: 1.0 },
            1.3,
        ),
        row("`chat`, a redraw with 10,000 lines", Trial::Chat, None, milliseconds, 16.0),
        row("`chat`, idle wake-ups", Trial::Chat, None, Figure::WakeUps, 0.0),
        row(
            "`run`, to the first request",
            Trial::Agent(Stretch::ToFirstRequest),
            None,
            milliseconds,
            20.0,
        ),
        row(
            "`run`, step 500, for 100 KB of request",
            Trial::Agent(Stretch::Step(500)),
            Trial::Agent(Stretch::Step(50)),
            Figure::Cost { of: "step 50", times: 1.0 },
            1.0,
        ),
    ]
}
