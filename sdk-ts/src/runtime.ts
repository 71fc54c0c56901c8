import { basename } from "node:path";
import { createLog } from "./context/log.js";
import { type ExtensionHost, type ExtensionSource, loadExtension } from "./extension-host.js";
import { FrameDecoder, FrameEncoder } from "./transport/framing.js";
import { type Outlet, Peer } from "./transport/peer.js";
import { claimStdio, isRunByHand } from "./transport/stdio.js";
import { messageOf, settleWithin } from "./values.js";

/** For `session.end` handlers when the host has left, and again for the last bytes to be sent. */
const FAREWELL_MS = 1000;

/** Serves an extension on standard input and output. Resolves at once; the process ends with its input. */
export async function runExtension(source: ExtensionSource): Promise<void> {
  if (isRunByHand()) explainAndExit(await loadExtension(source));
  const stdio = claimStdio();
  const log = createLog(undefined);
  const host = await loadExtension(source);
  // One forgotten `await` must not take every other call, and the guards, down with it.
  process.on("unhandledRejection", (error) => {
    const level = error instanceof Error && error.name === "AbortError" ? "debug" : "error";
    log[level](`unhandled rejection: ${messageOf(error)}`, { stack: (error as Error | undefined)?.stack });
  });

  const encoder = new FrameEncoder(stdio.write);
  const outlet: Outlet = {
    send: (body) => encoder.send(body),
    drained() {
      encoder.flush();
      return stdio.drained();
    },
  };
  const peer = new Peer(outlet, (method, params, call) => host.answer(method, params, call));
  const decoder = new FrameDecoder((body) => peer.receive(body));

  let isEnding = false;
  async function end(status: number): Promise<void> {
    if (isEnding) return;
    isEnding = true;
    // Handlers that need no more than this turn still answer.
    await new Promise(setImmediate);
    peer.close();
    await settleWithin(FAREWELL_MS, host.disconnected());
    await settleWithin(FAREWELL_MS, outlet.drained());
    process.exit(status);
  }

  stdio.listen({
    onChunk(chunk) {
      try {
        if (!isEnding) decoder.push(chunk);
      } catch (error) {
        log.error(`cannot read the host's messages: ${messageOf(error)}`);
        void end(1);
      }
    },
    onEnd: () => void end(0),
    missing: () => decoder.missing,
  });
}

function explainAndExit(host: ExtensionHost): never {
  const lines = [
    `${basename(process.argv[1] ?? "This program")} is a kodelet extension. A host starts it; it is not run by hand.`,
    "",
    ...host.summary().map((line) => `  ${line}`),
    "",
    "Try it with `kodelet extension dev PATH`, or install it with `kodelet extension install PATH`.",
  ];
  console.error(lines.join("\n"));
  process.exit(0);
}
