mod acp;
mod connect;
mod hook;
mod mcp_server;
mod mcp_sources;
