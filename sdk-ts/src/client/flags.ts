import { Profile } from "./profile.js";
import type { ClientOptions, CreateSessionOptions } from "./types.js";

const FLAGS = [
  "provider",
  "model",
  "weak-model",
  "reasoning-effort",
  "max-tokens",
  "weak-model-max-tokens",
  "thinking-budget-tokens",
  "max-turns",
  "use-weak-model",
  "no-tools",
  "no-extensions",
  "no-skills",
  "enable-fs-search-tools",
  "allowed-tools",
  "allowed-commands",
  "code-mode",
];

const SESSION_KEYS = [
  "cwd",
  "resume",
  "parentConversationId",
  "profile",
  "options",
  "maxTurns",
  "extensions",
  "ui",
  "onPermissionRequest",
  "environmentProfile",
  "streaming",
  "extensionTransport",
];

/** The flags of `kodelet acp`, by name. An unknown option throws, since it may be a mistyped restriction. */
export function flagsFor({ server, runner }: ClientOptions, session: CreateSessionOptions): Map<string, string> {
  const stray = Object.keys(session).find((key) => !SESSION_KEYS.includes(key));
  if (stray) throw new TypeError(`\`${stray}\` is not an option of a session; restrictions go in \`options\``);
  const given = session.profile ?? {};
  const profile = given instanceof Profile ? given : new Profile(given);
  const flags = new Map<string, string>();
  for (const options of [profile.config, session.options ?? {}, { maxTurns: session.maxTurns }]) {
    for (const [key, value] of Object.entries(options)) {
      const flag = FLAGS.find((name) => name.replaceAll("-", "") === key.replaceAll("_", "").toLowerCase());
      if (!flag || value === null) throw new TypeError(`\`${key}\` is not an execution option, or is null`);
      if (value !== undefined) flags.set(flag, Array.isArray(value) ? value.map(quoted).join(",") : String(value));
    }
  }
  const places = { server, runner, profile: profile.name, "runner-profile": session.environmentProfile };
  for (const [flag, value] of Object.entries(places)) if (value !== undefined) flags.set(flag, value);
  return flags;
}

function quoted(entry: unknown): string {
  return `"${String(entry).replaceAll('"', '""')}"`;
}
