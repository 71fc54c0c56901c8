import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Host, REPOSITORY, run, SDK } from "./support.js";

// Every TypeScript block is a whole file, named by a comment on its first line.
for (const page of ["typescript-sdk", "tutorial-typescript", "applications"]) {
  test(`the code in docs/${page}.md type-checks, and its tests and extension run`, async () => {
    // Inside the package, so that `kodelet` resolves to it.
    const folder = join(SDK, "build/docs", page);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const markdown = readFileSync(join(REPOSITORY, "docs", `${page}.md`), "utf8");
    const files = [...markdown.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code = ""]) => {
      const name = /^\/\/ (\S+\.ts)\n/.exec(code)?.[1];
      assert.ok(name, `a block has no file name:\n${code}`);
      writeFileSync(join(folder, name), code);
      return name;
    });
    writeFileSync(join(folder, "tsconfig.json"), readFileSync(join(REPOSITORY, "host/cli/templates/ts/tsconfig.json")));
    await run(folder, join(SDK, "node_modules/.bin/tsc"));

    const tsx = join(SDK, "node_modules/.bin/tsx");
    if (page !== "applications") assert.match(await run(folder, tsx, "--test", "extension.test.ts"), /pass [1-9]/);
    if (files.includes("main.ts")) {
      const host = new Host([tsx, join(folder, "main.ts")], "pipes");
      assert.ok((await host.initialize()).result?.tools);
      assert.equal(await host.end(), 0);
    }
  });
}
