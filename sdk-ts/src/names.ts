// The rules for the names under which things are registered.

export function commandName(typed: string): string {
  return typed.trim().replace(/^\/+/, "");
}

const MODIFIER_SPELLINGS: Record<string, string> = { control: "ctrl", option: "alt" };
// A terminal sends ctrl+i as Tab and ctrl+m as Enter.
const SHORTCUT = /^(ctrl\+(alt\+)?[a-hj-ln-z]|alt\+[a-z0-9]|f([1-9]|1[0-2]))$/;

/** The host's spelling of a key. Throws if it cannot be a shortcut. */
export function shortcutKey(typed: string): string {
  const parts = typed.split("+").map((part) => part.trim().toLowerCase());
  const modifiers = parts.slice(0, -1).map((part) => MODIFIER_SPELLINGS[part] ?? part);
  const key = [...modifiers.sort().reverse(), parts.at(-1)].join("+");
  if (!SHORTCUT.test(key)) {
    throw new Error(
      `unsupported shortcut \`${typed}\`: use ctrl+LETTER or ctrl+alt+LETTER (not i or m), alt+LETTER, alt+DIGIT or f1 to f12`,
    );
  }
  return key;
}

export function checkProfileName(name: string): void {
  if (!/^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/.test(name) || name.toLowerCase() === "default") {
    throw new Error(`invalid profile name \`${name}\`: use up to 128 letters, digits and \`._-\`, and not \`default\``);
  }
}
