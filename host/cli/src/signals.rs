//! The signals that ask a command to end.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::Exit;

pub struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        kinds.into_iter().map(|kind| Ok((kind, signal(kind)?))).collect::<Result<_, _>>().map(Self)
    }

    pub async fn next(&mut self) -> Exit {
        let (_, index, _) = futures_util::future::select_all(
            self.0.iter_mut().map(|(_, listener)| Box::pin(listener.recv())),
        )
        .await;
        Exit::Signal(self.0[index].0.as_raw_value() as u8)
    }
}
