import { createPaths, isInside } from "../context/files.js";

/** The default labeler: a label such as `Read src/a.ts`, and a detail such as `reading src/a.ts`. */
export function formatTaskToolActivity(
  toolName: string,
  input: Record<string, unknown>,
  cwd: string,
): [label: string, detail: string] {
  const text = (...names: string[]): string =>
    names
      .map((name) => input?.[name])
      .find((value): value is string => typeof value === "string" && value.trim() !== "") ?? "";
  const path = (...names: string[]): string => {
    const given = text(...names) || ".";
    return cwd && isInside(cwd, given) ? createPaths(cwd).relativeToWorkspace(given) : given;
  };
  const both = (verb: string, progressive: string, object: string): [string, string] => [
    `${verb} ${object}`,
    `${progressive} ${object}`,
  ];
  switch (toolName) {
    case "file_read":
      return both("Read", "reading", path("file_path", "path"));
    case "file_write":
      return both("Write", "writing", path("file_path", "path"));
    case "file_edit":
      return both("Edit", "editing", path("file_path", "path"));
    case "apply_patch":
      return both("Apply", "applying", "patch");
    case "bash":
      return both("Bash:", "running", text("description", "command"));
    case "grep_tool":
      return both("Search", "searching", `"${text("pattern")}" in ${path("path")}`);
    case "glob_tool":
      return both("Find", "finding", `files "${text("pattern")}" in ${path("path")}`);
    case "web_fetch":
      return both("Fetch", "fetching", text("url"));
    case "web_search":
    case "openai_web_search":
      return both("Search", "searching", `web for "${text("query")}"`);
    case "view_image":
      return both("View", "viewing", `image ${path("path", "file_path")}`);
    case "skill":
      return both("Load", "loading", `skill ${text("skill_name")}`);
    case "code_search":
      return both("Search", "searching", `code: ${text("query")}`);
    default: {
      const words = toolName.replaceAll("_", " ").trim() || "tool";
      return [words.charAt(0).toUpperCase() + words.slice(1), `running ${words}`];
    }
  }
}
