//! Background leases, by which an extension asks to outlive the work that started it.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::watch;

use crate::{Host, host::Shared};

const MAX_LEASES_PER_PROCESS: usize = 1024;

/// Each lease's id, and its extension's.
pub(crate) type Leases = watch::Sender<BTreeMap<String, Arc<str>>>;

/// One process's leases, which end with it.
pub(crate) struct Holder {
    shared: Arc<Shared>,
    held: Vec<String>,
}

impl Holder {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: shared.clone(), held: Vec::new() }
    }

    pub fn acquire(&mut self, extension: &Arc<str>) -> Option<String> {
        let id = (self.held.len() < MAX_LEASES_PER_PROCESS)
            .then(|| format!("lease_{}", self.shared.next_serial()))?;
        self.shared.leases.send_modify(|leases| drop(leases.insert(id.clone(), extension.clone())));
        self.held.push(id.clone());
        Some(id)
    }

    pub fn release(&mut self, id: &str) -> bool {
        let was_held = self.held.extract_if(.., |held| held == id).count() > 0;
        was_held && self.shared.leases.send_if_modified(|leases| leases.remove(id).is_some())
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.shared.leases.send_modify(|leases| leases.retain(|id, _| !self.held.contains(id)));
    }
}

impl Host {
    /// The ids of the extensions that have work going on in the background.
    pub fn lease_holders(&self) -> Vec<String> {
        let holders: std::collections::BTreeSet<String> =
            self.shared().leases.borrow().values().map(|id| id.to_string()).collect();
        holders.into_iter().collect()
    }

    /// Waits until there are none.
    pub async fn leases_released(&self) {
        let _ = self.shared().leases.subscribe().wait_for(BTreeMap::is_empty).await;
    }
}
