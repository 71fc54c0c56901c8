import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { builtin } from "../builtins.js";
import type { FileSystemContext, PathContext } from "../types/context.js";

/** Compares text only: it catches mistakes, and is no sandbox. */
export function isInside(root: string, path: string): boolean {
  const way = relative(root, resolve(root, path));
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function resolveInside(root: string, path: string): string {
  if (!isInside(root, path)) throw new Error(`the path \`${path}\` is outside ${root}`);
  return resolve(root, path);
}

export function createPaths(cwd: string): PathContext {
  return {
    resolveWorkspacePath: (path) => resolveInside(cwd, path),
    relativeToWorkspace: (path) => relative(cwd, resolve(cwd, path)) || ".",
  };
}

export function createFileSystem(cwd: string): FileSystemContext {
  const fs = builtin("node:fs/promises");
  const locate = (path: string): string => (isAbsolute(path) ? path : resolveInside(cwd, path));
  return {
    exists: async (path) =>
      fs.access(locate(path)).then(
        () => true,
        () => false,
      ),
    readText: async (path) => fs.readFile(locate(path), "utf8"),
    async writeText(path, text) {
      const file = locate(path);
      await fs.mkdir(dirname(file), { recursive: true });
      await fs.writeFile(file, text);
    },
    async list(path) {
      const folder = locate(path);
      return (await fs.readdir(folder, { withFileTypes: true })).map((entry) => ({
        name: entry.name,
        path: join(folder, entry.name),
        type: entry.isFile() ? "file" : entry.isDirectory() ? "dir" : "other",
      }));
    },
  };
}
