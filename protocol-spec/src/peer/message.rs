//! The JSON-RPC envelope. Routing reads only its first members, so that the payload is scanned
//! once, by whoever knows its type.

use std::fmt;

use bytes::Bytes;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor},
};
use serde_json::Value;

use super::{CallError, RpcError};
use crate::{RawJson, codec::MAX_FRAME_BYTES, json::Object};

const VERSION: &str = "2.0";

/// A request id as the other side wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub(super) enum Id {
    Number(u64),
    Other(Box<Value>),
}

impl From<Value> for Id {
    fn from(value: Value) -> Self {
        value.as_u64().map_or_else(|| Self::Other(Box::new(value)), Self::Number)
    }
}

/// A received message whose payload has not been parsed yet.
#[derive(Debug)]
pub struct Message {
    method: String,
    body: Bytes,
}

/// The parameters of a request or notification, and the request that it was made for.
#[derive(Debug)]
pub struct Call<P> {
    pub parent: Option<u64>,
    pub params: P,
}

impl Message {
    pub(super) fn open(body: Bytes) -> Result<(Option<Id>, Self), String> {
        let mut route = Route::default();
        let parsed = serde_json::Deserializer::from_slice(&body).deserialize_map(&mut route);
        match parsed {
            Err(error) if !route.stopped_early => Err(if error.is_data() {
                // Such an error would quote the frame, which may hold a secret.
                "a frame is not a JSON-RPC message".to_owned()
            } else {
                format!("a frame is not valid JSON: {error}")
            }),
            _ => Ok((route.id, Self { method: route.method, body })),
        }
    }

    /// Empty for a response.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// Null or absent parameters read as an empty object.
    pub fn params<P: DeserializeOwned>(&self) -> Result<Call<P>, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope<P> {
            parent_id: Option<u64>,
            params: Option<Object<P>>,
        }
        let parse = || {
            let Envelope { parent_id, params } = serde_json::from_slice(&self.body)?;
            Ok(Call { parent: parent_id, params: or_empty_object(params)? })
        };
        parse().map_err(|error: serde_json::Error| {
            RpcError::invalid_params(format!("invalid params for `{}`: {error}", self.method))
        })
    }

    /// A null or absent result reads as an empty object.
    pub(super) fn result<R: DeserializeOwned>(&self) -> Result<R, CallError> {
        or_empty_object(self.result_member()?).map_err(malformed)
    }

    pub(super) fn raw_result(&self) -> Result<RawJson, CallError> {
        Ok(self.result_member()?.unwrap_or_else(|| Value::Null.into()))
    }

    fn result_member<R: DeserializeOwned>(&self) -> Result<Option<R>, CallError> {
        #[derive(Deserialize)]
        struct Envelope<R> {
            result: Option<R>,
            error: Option<RpcError>,
        }
        match serde_json::from_slice(&self.body).map_err(malformed)? {
            Envelope { error: Some(error), .. } => Err(CallError::Remote(error)),
            Envelope { result, .. } => Ok(result),
        }
    }
}

fn malformed(error: serde_json::Error) -> CallError {
    CallError::Malformed(error.to_string())
}

fn or_empty_object<T: DeserializeOwned>(member: Option<Object<T>>) -> serde_json::Result<T> {
    member.map_or_else(|| serde_json::from_str("{}"), |object| Ok(object.0))
}

#[derive(Default)]
struct Route {
    id: Option<Id>,
    method: String,
    /// The parser then complains of the unread rest, which is not a fault.
    stopped_early: bool,
}

impl<'de> Visitor<'de> for &mut Route {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "lowercase")]
        enum Member {
            Id,
            Method,
            Result,
            #[serde(other)]
            Other,
        }
        while let Some(member) = members.next_key()? {
            match member {
                Member::Id => self.id = members.next_value::<Option<Value>>()?.map(Id::from),
                Member::Method => {
                    self.method = members.next_value::<Option<_>>()?.unwrap_or_default()
                }
                Member::Result if self.id.is_some() => self.stopped_early = true,
                _ => drop(members.next_value::<IgnoredAny>()?),
            }
            self.stopped_early |= self.id.is_some() && !self.method.is_empty();
            if self.stopped_early {
                break;
            }
        }
        Ok(())
    }
}

pub(super) fn encode_call(
    id: Option<u64>,
    parent_id: Option<u64>,
    method: &str,
    params: &impl Serialize,
) -> Result<Vec<u8>, CallError> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope<'a, P> {
        jsonrpc: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent_id: Option<u64>,
        method: &'a str,
        params: P,
    }
    encode(&Envelope { jsonrpc: VERSION, id, parent_id, method, params })
}

pub(super) fn encode_result(id: &Id, result: &impl Serialize) -> Result<Vec<u8>, CallError> {
    #[derive(Serialize)]
    struct Envelope<'a, R> {
        jsonrpc: &'a str,
        id: &'a Id,
        result: R,
    }
    encode(&Envelope { jsonrpc: VERSION, id, result })
}

pub(super) fn encode_error(id: Option<&Id>, error: &RpcError) -> Vec<u8> {
    #[derive(Serialize)]
    struct Envelope<'a> {
        jsonrpc: &'a str,
        id: Option<&'a Id>,
        error: &'a RpcError,
    }
    encode(&Envelope { jsonrpc: VERSION, id, error }).unwrap_or_else(|problem| {
        encode_error(id.filter(|id| matches!(id, Id::Number(_))), &RpcError::failed(problem))
    })
}

fn encode(envelope: &impl Serialize) -> Result<Vec<u8>, CallError> {
    let mut body = Vec::with_capacity(512);
    serde_json::to_writer(&mut body, envelope)
        .map_err(|error| CallError::Unserializable(error.to_string()))?;
    if body.len() > MAX_FRAME_BYTES {
        return Err(CallError::TooLarge(body.len()));
    }
    Ok(body)
}
