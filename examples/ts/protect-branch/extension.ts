// Asks before a shell command changes or pushes to a protected branch. The setting `branches`
// names them, and is `[main, master]` by default.

import { defineExtension, type ToolCallDetails } from "kodelet/core";
import * as z from "zod";

const Settings = z.object({ branches: z.array(z.string()).default(["main", "master"]) });
const CHANGES_BRANCH = new Set(["am", "cherry-pick", "commit", "merge", "push", "rebase", "reset", "revert"]);
const OPTIONS_WITH_VALUE = new Set(["-C", "-c", "--git-dir", "--work-tree"]);

export default defineExtension((ext) => {
  ext.setMetadata({ name: "protect-branch", version: "0.1.0", lazy: true });

  ext.setup(({ config }) => {
    const { branches } = Settings.parse(config);

    ext.on("tool.call", { tools: ["bash"] }, async ({ tool }, ctx) => {
      for (const args of gitCommands(tool)) {
        const at = args.findIndex((arg, index) => !arg.startsWith("-") && !OPTIONS_WITH_VALUE.has(args[index - 1]));
        const subcommand = args[at];
        if (!CHANGES_BRANCH.has(subcommand)) continue;

        const folder = args.slice(0, at).flatMap((arg, index) => (args[index - 1] === "-C" ? ["-C", arg] : []));
        const current = (await ctx.process.exec("git", [...folder, "branch", "--show-current"])).stdout.trim();
        const targets = subcommand === "push" ? pushTargets(args.slice(at + 1), current, branches) : [current];
        const branch = targets.find((target) => branches.includes(target));
        if (branch) return { ask: { reason: `git ${subcommand} would change the protected branch ${branch}` } };
      }
    });
  });
});

/** The arguments of each `git` in the call. Splitting at spaces serves a host that does not parse it. */
function gitCommands({ commands, input }: ToolCallDetails): string[][] {
  const wordLists =
    commands?.map(({ program, args }) => [program, ...args]) ??
    String(input.command)
      .split(/[;&|\n()]/)
      .map((command) => command.trim().split(/\s+/));
  return wordLists.flatMap((words) => {
    const at = words.findIndex((word) => /(^|\/)git$/.test(word));
    return at < 0 ? [] : [words.slice(at + 1)];
  });
}

function pushTargets(args: string[], current: string, all: string[]): string[] {
  if (args.includes("--all") || args.includes("--mirror")) return all;
  const [_remote, ...refspecs] = args.filter((arg) => !arg.startsWith("-"));
  const destinations = refspecs.map((refspec) => refspec.replace(/^(.*:|\+)?(refs\/heads\/)?/, ""));
  return refspecs.length === 0 ? [current] : destinations.map((name) => (name === "HEAD" ? current : name));
}
