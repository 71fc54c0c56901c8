// `run_script` runs one of the workspace's npm scripts, and shows its latest line as it goes.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { defineExtension, TaskProgress, type ToolContext } from "kodelet/core";
import * as z from "zod";

/** The end of a long output says the most about how it went. */
const KEPT_CHARACTERS = 32_000;

export default defineExtension((ext) => {
  ext.setMetadata({ name: "run-script", version: "0.1.0", lazy: true });

  ext.registerTool({
    name: "run_script",
    description: "Run a script from the workspace's package.json, and return the end of its output.",
    effect: "command",
    inputSchema: z.object({
      script: z.string().describe("The script's name, such as test or build."),
      args: z.array(z.string()).default([]).describe("Arguments for the script."),
    }),
    async execute({ script, args }, ctx) {
      const scripts = await scriptNames(ctx);
      if (!scripts.includes(script)) {
        return { error: `there is no script \`${script}\`; package.json has: ${scripts.join(", ") || "none"}` };
      }
      const progress = new TaskProgress(ctx, {
        kind: "script",
        task: script,
        cwd: ctx.cwd,
        runningTitle: `Running ${script}`,
        completedTitle: `${script} passed`,
        failedTitle: `${script} failed`,
        respondingDetail: "finishing",
      });
      progress.startActivity(script, { label: `npm run ${script}` });
      await progress.start();
      const { output, error } = await runNpm(["run", "--silent", "--", script, ...args], ctx, (lines) =>
        progress.updateActivity(script, lines),
      );
      return { content: output, error, data: { taskRun: await progress.finish({ success: !error, error }) } };
    },
  });
});

async function scriptNames(ctx: ToolContext): Promise<string[]> {
  if (!(await ctx.fs.exists("package.json"))) return [];
  return Object.keys(JSON.parse(await ctx.fs.readText("package.json")).scripts ?? {});
}

async function runNpm(
  args: string[],
  { cwd, signal }: ToolContext,
  onLines: (lines: string) => void,
): Promise<{ output: string; error?: string }> {
  const npm = spawn("npm", args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  let isCut = false;
  // A redactor cannot recognise half a secret, so only whole lines are shown.
  const fromFirstWholeLine = (): string => (isCut ? output.replace(/^[^\n]*\n?/, "") : output);
  for (const stream of [npm.stdout, npm.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      isCut ||= output.length + text.length > KEPT_CHARACTERS;
      output = (output + text).slice(-KEPT_CHARACTERS);
      const lines = fromFirstWholeLine();
      onLines(lines.slice(0, lines.lastIndexOf("\n") + 1));
    });
  }
  const [status, killedBy] = await once(npm, "close");
  return {
    output: (isCut ? "[earlier output is left out]\n" : "") + fromFirstWholeLine(),
    error: status === 0 ? undefined : `the script ended with ${killedBy ?? `status ${status}`}`,
  };
}
