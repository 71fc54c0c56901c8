//! Extensions that run inside the client. Their messages travel as requests of the connection.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use agent_client_protocol::Error;
use futures_util::{future::BoxFuture, stream};
use kodelet_host::{
    ExtensionSpec, Launch,
    protocol::peer::{Outlet, Transport},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{client::Client, decode, invalid};

pub const METHOD: &str = "kodelet/extensionFrame";
const RECEIPT_LIMIT: Duration = Duration::from_secs(15);
const CLOSING_LIMIT: Duration = Duration::from_millis(200);
const WAITING_MESSAGES: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Address {
    session_id: String,
    /// New for each start, since a closed channel cannot be opened again.
    run_id: String,
    extension_id: String,
}

#[derive(Default)]
pub struct Relay(Mutex<HashMap<Address, mpsc::Sender<Value>>>);

struct Channel {
    relay: Arc<Relay>,
    client: Arc<Client>,
    address: Address,
}

impl Relay {
    pub fn spec(self: &Arc<Self>, client: &Arc<Client>, extension_id: String) -> ExtensionSpec {
        let (id, relay, client) = (format!("session:{extension_id}"), self.clone(), client.clone());
        let connect = move || {
            let address = Address {
                session_id: client.session_id.clone(),
                run_id: format!("{:016x}", fastrand::u64(..)),
                extension_id: extension_id.clone(),
            };
            let (sender, mut receiver) = mpsc::channel::<Value>(WAITING_MESSAGES);
            relay.0.lock().insert(address.clone(), sender);
            let incoming = stream::poll_fn(move |context| {
                receiver.poll_recv(context).map(|message| Some(message?.to_string().into()))
            });
            Transport::messages(
                incoming,
                Channel { relay: relay.clone(), client: client.clone(), address },
            )
        };
        ExtensionSpec::new(id, Launch::Connect(Arc::new(connect)))
    }

    /// The answer confirms only the receipt.
    pub async fn receive(&self, mut params: Value) -> Result<Value, Error> {
        let (message, is_last) =
            (params.get_mut("message").map(Value::take), params["close"] == true);
        let address: Address = decode(params)?;
        let sender = if is_last {
            self.0.lock().remove(&address)
        } else {
            self.0.lock().get(&address).cloned()
        };
        match (sender, message) {
            (_, None) if is_last => Ok(json!({})),
            (Some(sender), Some(message)) if !is_last => sender
                .send(message)
                .await
                .map(|()| json!({}))
                .map_err(|_| invalid("that channel is closed")),
            _ => Err(invalid("a frame needs an open channel, and either `message` or `close`")),
        }
    }
}

impl Channel {
    async fn frame(&self, member: &str, value: Value, limit: Duration) -> io::Result<()> {
        let mut params =
            json!({ "runId": self.address.run_id, "extensionId": self.address.extension_id });
        params[member] = value;
        tokio::time::timeout(limit, self.client.request(METHOD, params))
            .await?
            .map(drop)
            .map_err(|error| io::Error::other(error.message))
    }
}

impl Outlet for Channel {
    fn send<'a>(&'a mut self, batch: &'a mut Vec<Vec<u8>>) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async move {
            for body in batch.drain(..) {
                self.frame("message", serde_json::from_slice(&body)?, RECEIPT_LIMIT).await?;
            }
            Ok(())
        })
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(self.frame("close", json!(true), CLOSING_LIMIT).await) })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.relay.0.lock().remove(&self.address);
    }
}
