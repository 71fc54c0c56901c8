#!/usr/bin/env node
// Serves the default export of a module as an extension.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { runExtension } from "../runtime.js";
import { claimStdio, isRunByHand } from "../transport/stdio.js";

function refuse(message: string): never {
  console.error(`kodelet-extension-node: ${message}`);
  process.exit(2);
}

async function importEntrypoint(path: string): Promise<(ext: unknown) => void> {
  const { default: entrypoint } = await import(pathToFileURL(resolve(path)).href);
  return typeof entrypoint === "function" ? entrypoint : refuse(`the default export of ${path} is not a function`);
}

const path = process.argv[2] ?? refuse("usage: kodelet-extension-node MODULE");
// Before the import, so that what the module prints as it loads stays off the stream.
if (!isRunByHand()) claimStdio();
await runExtension(await importEntrypoint(path));
