//! Shows the libraries' warnings, and what extensions log, on standard error.

use std::{
    fmt::Debug,
    sync::atomic::{AtomicBool, Ordering},
};

use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    layer::{Context, SubscriberExt},
};

pub fn install(is_verbose: bool) {
    let level = if is_verbose { Level::DEBUG } else { Level::INFO };
    let ours = Targets::new().with_target("kodelet", level);
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(ours).with(Printer),
    );
    kodelet_host::policy::shell::silence_parser_panics();
}

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// For work whose failures the caller reports in its own way.
pub async fn muted<T>(work: impl Future<Output = T>) -> T {
    IS_MUTED.store(true, Ordering::Relaxed);
    let outcome = work.await;
    IS_MUTED.store(false, Ordering::Relaxed);
    outcome
}

pub fn muted_now<T>(work: impl FnOnce() -> T) -> T {
    futures_util::FutureExt::now_or_never(muted(async { work() })).expect("it awaits nothing")
}

type Outlet = Box<dyn Fn(&str) + Send>;

static OUTLET: parking_lot::Mutex<Option<Outlet>> = parking_lot::Mutex::new(None);

pub struct Diversion(());

/// Lines go to `outlet` instead, until the result is dropped.
pub fn divert(outlet: impl Fn(&str) + Send + 'static) -> Diversion {
    *OUTLET.lock() = Some(Box::new(outlet));
    Diversion(())
}

impl Drop for Diversion {
    fn drop(&mut self) {
        OUTLET.lock().take();
    }
}

struct Printer;

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if IS_MUTED.load(Ordering::Relaxed) {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        let label = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        let Fields { speaker, message } = fields;
        // Every line is marked, so that an extension's text cannot pass for the host's.
        let message = message
            .replace('\n', &format!("\n{}", if speaker.is_empty() { "  " } else { &speaker }));
        OUTLET.lock().as_deref().unwrap_or(&super::say)(&format!("{speaker}{label}{message}"));
    }
}

#[derive(Default)]
struct Fields {
    speaker: String,
    message: String,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "extension" {
            self.speaker = format!("[{value}] ");
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        }
    }
}
