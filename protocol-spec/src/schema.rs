//! The JSON Schema of the whole protocol, generated from the wire types.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{
    peer::RpcError,
    wire::{self, Catalogue, Event, EventCatalogue, Method, Notification},
};

/// One document that describes what each side must accept. Its properties index the messages by
/// method and the payloads by event; the shapes are under `definitions`.
pub fn protocol_schema() -> Value {
    let mut index = Index {
        generator: SchemaSettings::draft07().into_generator(),
        requests: Map::new(),
        notifications: Map::new(),
        events: Map::new(),
        metadata: Map::new(),
    };
    wire::list_messages(&mut index);
    wire::list_events(&mut index);
    index.metadata::<wire::ExtensionToolMetadata>(wire::ExtensionToolMetadata::TYPE);
    index.metadata::<wire::BlockedMetadata>(wire::BlockedMetadata::TYPE);
    index.metadata::<wire::BashMetadata>("bash");
    index.metadata::<wire::FileReadMetadata>("file_read");
    index.metadata::<wire::FileWriteMetadata>("file_write");
    index.metadata::<wire::FileEditMetadata>("file_edit");
    index.metadata::<wire::ApplyPatchMetadata>("apply_patch");
    index.metadata::<wire::GrepMetadata>("grep_tool");
    index.metadata::<wire::GlobMetadata>("glob_tool");
    index.metadata::<wire::GlobMetadata>("list_dir");
    index.metadata::<wire::WebFetchMetadata>("web_fetch");
    index.metadata::<wire::SkillMetadata>("skill");

    let Index { mut generator, requests, notifications, events, metadata } = index;
    let mut schema = object([
        ("requests".to_owned(), object(requests)),
        ("notifications".to_owned(), object(notifications)),
        ("events".to_owned(), object(events)),
        ("metadata".to_owned(), object(metadata)),
        ("error".to_owned(), generator.subschema_for::<RpcError>().into()),
    ]);
    schema["$schema"] = json!(generator.settings().meta_schema);
    schema["title"] = json!("Protocol");
    schema["definitions"] = generator.take_definitions(true).into();
    schema.sort_all_objects();
    schema
}

fn object(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties: Map<String, Value> = properties.into_iter().collect();
    let mut required: Vec<&String> = properties.keys().collect();
    required.sort();
    json!({ "type": "object", "properties": properties, "required": required })
}

struct Index {
    generator: SchemaGenerator,
    requests: Map<String, Value>,
    notifications: Map<String, Value>,
    events: Map<String, Value>,
    metadata: Map<String, Value>,
}

impl Index {
    fn metadata<M: schemars::JsonSchema>(&mut self, metadata_type: &str) {
        self.metadata.insert(metadata_type.to_owned(), self.generator.subschema_for::<M>().into());
    }
}

impl Catalogue for Index {
    fn request<M: Method>(&mut self) {
        let exchange = object([
            ("params".to_owned(), self.generator.subschema_for::<M>().into()),
            ("result".to_owned(), self.generator.subschema_for::<M::Reply>().into()),
        ]);
        self.requests.insert(M::METHOD.to_owned(), exchange);
    }

    fn notification<N: Notification>(&mut self) {
        self.notifications.insert(N::METHOD.to_owned(), self.generator.subschema_for::<N>().into());
    }
}

impl EventCatalogue for Index {
    fn event<E: Event>(&mut self) {
        self.events.insert(E::NAME.to_owned(), self.generator.subschema_for::<E>().into());
    }
}
