#!/usr/bin/env node
// The benchmark's extension. It is written and bundled as `kodelet extension new` would.

import { runExtension } from "kodelet/core";
import * as z from "zod";

void runExtension((ext) => {
  ext.setMetadata({ name: "echo", lazy: process.env.BENCH_EAGER === undefined });
  ext.registerTool({
    name: "echo",
    description: "Returns its text.",
    inputSchema: z.object({ text: z.string() }),
    execute: ({ text }) => text,
  });
});
