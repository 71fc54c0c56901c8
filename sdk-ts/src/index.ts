export { z } from "zod";
export { Client, Session } from "./client/client.js";
export { AgentRunError } from "./client/errors.js";
export { Profile } from "./client/profile.js";
export type * from "./client/types.js";
export * from "./core.js";
export { type RenderTemplateOptions, renderTemplate, type TemplateView } from "./template.js";
