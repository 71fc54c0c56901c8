export { z } from "zod";
export * from "./core.js";
export { type RenderTemplateOptions, renderTemplate, type TemplateView } from "./template.js";
