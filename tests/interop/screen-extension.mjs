// Our TypeScript SDK's widgets and surfaces, used without restraint.
import { runExtension } from "../../sdk-ts/dist/core.js";

await runExtension((ext) => {
  ext.registerShortcut("f5", {
    async handler(ctx) {
      await ctx.ui.setWidget("w", ["widget \x1b[2Jtext"]);
      await ctx.ui.appendTranscript({ title: "Note", message: "an entry" });
      const surface = await ctx.ui.openSurface({ id: "s", width: "100%", height: "100%" });
      const seen = [];
      let count = 0;
      const flood = setInterval(() => surface.update([`frame ${count++}`, ...seen]), 0);
      surface.onResize(({ width, height }) => seen.push(`size ${width}x${height}`));
      surface.onInput(({ kind, key, mouse }) => {
        if (key === "x") process.exit(1);
        seen.push(`${kind} ${key ?? (mouse ? `${mouse.x},${mouse.y}` : "")}`);
      });
      surface.onClose(() => clearInterval(flood));
    },
  });
});
