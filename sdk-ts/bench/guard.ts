#!/usr/bin/env node
// The benchmark's guard.
import { runExtension } from "kodelet/core";

void runExtension((ext) => {
  ext.on("tool.call", ({ tool }) =>
    JSON.stringify(tool.input).includes("git push") ? { block: { reason: "no pushes" } } : undefined,
  );
});
