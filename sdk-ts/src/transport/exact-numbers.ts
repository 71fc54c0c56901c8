// JavaScript rounds integers above 2^53. A handler that changes one string of a payload must not
// change an id beside it, so such a number's digits travel on its parent and are written back out.

/** An enumerable symbol: `{ ...parent }` copies it, and JSON and `Object.keys` do not see it. */
const DIGITS = Symbol("exact digits");
type Parent = { [DIGITS]?: Map<string, string> };

export function mayHoldLongNumbers(json: string): boolean {
  return /\d{16}/.test(json);
}

/** `json` must be valid. */
export function parseExact(json: string): unknown {
  const marker = newMarker();
  let inString = false;
  const quoted = json.replace(/\\.|"|-?\d[\d.eE+-]{15,}/g, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && String(Number(token)) !== token) return `"${marker}${token}"`;
    return token;
  });
  return JSON.parse(quoted, function (this: Parent, key: string, value: unknown) {
    if (typeof value !== "string" || !value.startsWith(marker)) return value;
    const digits = value.slice(marker.length);
    remember(this, key, digits);
    return Number(digits);
  });
}

export function stringifyExact(message: unknown): string {
  const marker = newMarker();
  const quoted = JSON.stringify(message, function (this: Parent, key: string, value: unknown) {
    const digits = this[DIGITS]?.get(key);
    return digits !== undefined && Number(digits) === value ? marker + digits : value;
  });
  return quoted.replace(new RegExp(`"${marker}([^"]+)"`, "g"), "$1");
}

type Rewrite = (text: string) => string;
const same: Rewrite = (text) => text;

/** A deep copy of a JSON value that keeps exact digits, and may rewrite strings and keys. */
export function copyJson<T>(value: T, rewriteText: Rewrite = same, rewriteKey: Rewrite = same): T {
  if (typeof value === "string") return rewriteText(value) as T;
  if (typeof value !== "object" || value === null) return value;
  if ("toJSON" in value && typeof value.toJSON === "function") {
    return copyJson(value.toJSON(), rewriteText, rewriteKey);
  }
  const isArray = Array.isArray(value);
  const copyMember = (member: unknown): unknown => copyJson(member, rewriteText, rewriteKey);
  const copy: object = isArray
    ? value.map(copyMember)
    : Object.fromEntries(Object.entries(value).map(([key, member]) => [rewriteKey(key), copyMember(member)]));
  for (const [key, digits] of (value as Parent)[DIGITS] ?? []) {
    remember(copy, isArray ? key : rewriteKey(key), digits);
  }
  return copy as T;
}

function remember(parent: Parent, key: string, digits: string): void {
  parent[DIGITS] ??= new Map();
  parent[DIGITS].set(key, digits);
}

/** Random, so that no string in a payload can pass for a number. */
function newMarker(): string {
  return `exact${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}:`;
}
