import Mustache from "mustache";

export type TemplateView = object;

export interface RenderTemplateOptions {
  partials?: Record<string, string>;
}

/** Mustache: `{{x}}` is escaped for HTML, `{{{x}}}` is not, and a missing value is empty. */
export function renderTemplate(template: string, view: TemplateView, { partials }: RenderTemplateOptions = {}): string {
  return Mustache.render(template, view, partials);
}
