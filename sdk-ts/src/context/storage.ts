import { dirname, join, resolve } from "node:path";
import { builtin } from "../builtins.js";
import type { StorageContext } from "../types/context.js";
import { ignore } from "../values.js";
import type { ExtensionInfo } from "../wire.js";
import { resolveInside } from "./files.js";

/** The latest write to each file. The next one waits for it, so the last one made is the one kept. */
const writing = new Map<string, Promise<void>>();

export function createStorage({ id, dataDir: given }: ExtensionInfo): StorageContext {
  const dataDir = resolve(given || defaultDataDir(id));

  async function readText(path: string): Promise<string | undefined> {
    try {
      return await builtin("node:fs/promises").readFile(resolveInside(dataDir, path), "utf8");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  async function writeText(path: string, text: string): Promise<void> {
    const file = resolveInside(dataDir, path);
    const previous = writing.get(file)?.catch(ignore) ?? Promise.resolve();
    const write = previous.then(() => replaceFile(file, text));
    writing.set(file, write);
    await write.finally(() => writing.get(file) === write && writing.delete(file));
  }

  return {
    dataDir,
    readText,
    writeText,
    async readJson(path) {
      const text = await readText(path);
      return text === undefined ? undefined : JSON.parse(text);
    },
    writeJson: async (path, value) => writeText(path, `${JSON.stringify(value ?? null, null, 2)}\n`),
  };
}

function defaultDataDir(id: string): string {
  const folder = id.replace(/[^A-Za-z0-9._@-]/g, "_").replace(/^[._]+|[._]+$/g, "") || "extension";
  const base = process.env.KODELET_BASE_PATH || join(builtin("node:os").homedir(), ".kodelet");
  return join(base, "extensions", "data", folder);
}

async function replaceFile(file: string, text: string): Promise<void> {
  const fs = builtin("node:fs/promises");
  await fs.mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const draft = join(dirname(file), `.draft-${process.pid}-${Math.random().toString(36).slice(2)}`);
  try {
    await fs.writeFile(draft, text, { flag: "wx", mode: 0o600, flush: true });
    await fs.rename(draft, file);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
}
