//! Gets a URL, checking every hop.

use std::{
    io::{self, Read},
    sync::Arc,
    time::{Duration, Instant},
};

use ureq::{
    Agent, Body,
    config::Config,
    http::{Response, Uri, header::LOCATION},
    tls::{RootCerts, TlsConfig},
    unversioned::{
        resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver},
        transport::{DefaultConnector, NextTimeout},
    },
};
use url::Url;

use super::address::{is_named, is_public};
use crate::{WebFetchSettings, stop::Stop};

pub const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
/// After decompression.
const MAX_BODY_BYTES: usize = 5 << 20;

pub struct Page {
    /// Where the redirects ended.
    pub url: Url,
    pub content_type: String,
    pub body: Vec<u8>,
}

pub fn ensure_allowed(url: &Url, settings: &WebFetchSettings) -> Result<(), String> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("cannot fetch {url}: only http and https are supported"));
    }
    if !settings.allowed_domains.is_empty() && !is_named(url, &settings.allowed_domains) {
        return Err(format!("cannot fetch {url}: its host is not one of the allowed domains"));
    }
    Ok(())
}

pub fn get(mut url: Url, settings: &WebFetchSettings, stop: &Stop) -> Result<Page, String> {
    let started = Instant::now();
    for _ in 0..=MAX_REDIRECTS {
        stop.check()?;
        ensure_allowed(&url, settings)?;
        let failed = |cause: String| format!("cannot fetch {url}: {cause}");
        let time_left = TIME_LIMIT.saturating_sub(started.elapsed());
        let resolver = CheckedResolver { allows_private: is_named(&url, &settings.allow_private) };
        let agent = Agent::with_parts(config(time_left), DefaultConnector::default(), resolver);
        let response = agent.get(url.as_str()).call().map_err(|error| match error {
            ureq::Error::Io(error) => failed(error.to_string()),
            error => failed(error.to_string()),
        })?;
        let status = response.status();
        match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            Some(location) => {
                let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
                url = next.map_err(|error| failed(format!("its redirect is invalid: {error}")))?;
            }
            None if status.is_success() => {
                return read(url.clone(), response, stop)
                    .map_err(|error| failed(error.to_string()));
            }
            None => return Err(failed(format!("the server answered {status}"))),
        }
    }
    Err(format!("cannot fetch {url}: more than {MAX_REDIRECTS} redirects"))
}

fn config(time_left: Duration) -> Config {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far lighter to build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build();
    Config::builder()
        // A proxy would resolve the name itself, unchecked.
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(time_left))
        .user_agent(concat!("kodelet/", env!("CARGO_PKG_VERSION")))
        .accept("text/markdown, text/html;q=0.9, */*;q=0.8")
        .tls_config(tls)
        .build()
}

fn read(url: Url, response: Response<Body>, stop: &Stop) -> io::Result<Page> {
    let content_type = response.body().mime_type().unwrap_or_default().trim().to_lowercase();
    let mut body = Vec::new();
    let reader = stop.reader(response.into_body().into_reader());
    if reader.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body)? > MAX_BODY_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20)));
    }
    Ok(Page { url, content_type, body })
}

/// Checks the very addresses that are then connected to, so a name cannot change in between.
#[derive(Debug)]
struct CheckedResolver {
    allows_private: bool,
}

impl Resolver for CheckedResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        match addresses.iter().map(|address| address.ip()).find(|ip| !is_public(*ip)) {
            Some(ip) if !self.allows_private => Err(ureq::Error::Io(io::Error::other(format!(
                "{ip} is a private address. A person can add the host to web_fetch.allow_private."
            )))),
            _ => Ok(addresses),
        }
    }
}
