import { closeSync, constants, createReadStream, fstatSync, openSync, writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import type { Readable, Writable } from "node:stream";
import { keepChildrenOffStdio } from "./child-stdio.js";

const READ_BUFFER_BYTES = 256 * 1024;
/** With this much unsent, no more requests are read until the host catches up. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

/** A host connects a pipe or a socket. A terminal or /dev/null means that a person ran us. */
export function isRunByHand(): boolean {
  return fstatSync(0).isCharacterDevice();
}

let claimed: Stdio | undefined;

/** Takes standard input and output for the protocol. All other output then goes to stderr. */
export function claimStdio(): Stdio {
  claimed ??= new Stdio();
  return claimed;
}

export class Stdio {
  readonly #inputFd = moveAside(0, constants.O_RDONLY, "/dev/null");
  readonly #outputFd = moveAside(1, constants.O_WRONLY, "/proc/self/fd/2");
  #input: Readable | undefined;
  #output: Pick<Writable, "write" | "writableLength"> | undefined;
  #onEnd: (() => void) | undefined;

  constructor() {
    if (this.#outputFd === 1) {
      const stdout = this.#watch(process.stdout);
      const write = stdout.write.bind(stdout);
      this.#output = {
        write,
        get writableLength() {
          return stdout.writableLength;
        },
      };
      // The console, or a logger, may hold this stream already.
      stdout.write = process.stderr.write.bind(process.stderr);
    }
    Object.defineProperty(process, "stdout", { configurable: true, enumerable: true, get: () => process.stderr });
    if (this.#inputFd === 0 || this.#outputFd === 1) keepChildrenOffStdio();
  }

  /** `onChunk` must not keep its argument. `onEnd` is called when either direction closes. */
  listen(onChunk: (chunk: Buffer) => void, onEnd: () => void): void {
    if (this.#input) throw new Error("runExtension can be called only once in a process");
    this.#onEnd = onEnd;
    const fd = this.#inputFd;
    if (fstatSync(fd).isFile()) {
      this.#input = createReadStream("", { fd }).on("data", (chunk) => onChunk(chunk as Buffer));
    } else {
      // `onread` reuses one buffer and skips the stream machinery.
      const buffer = Buffer.allocUnsafe(READ_BUFFER_BYTES);
      const onread = { buffer, callback: (length: number) => onChunk(buffer.subarray(0, length)) };
      this.#input = new Socket({ fd, readable: true, writable: false, onread } as SocketConstructorOpts);
    }
    this.#input.on("end", onEnd).on("error", onEnd);
  }

  readonly write = (bytes: Buffer): void => {
    const written = this.#outputFd === 1 || this.#output?.writableLength ? 0 : this.#writeNow(bytes);
    if (written === bytes.length) return;
    this.#output ??= this.#watch(new Socket({ fd: this.#outputFd, readable: false, writable: true }));
    this.#output.write(bytes.subarray(written));
    if (this.#output.writableLength > MAX_BACKLOG_BYTES) this.#input?.pause();
  };

  /** Resolves when all that was written has left the process. */
  drained(): Promise<unknown> {
    const output = this.#output;
    return output?.writableLength ? new Promise((resolve) => output.write("", resolve)) : Promise.resolve();
  }

  /** A full or broken pipe takes nothing, and is left for the socket to wait on or report. */
  #writeNow(bytes: Buffer): number {
    try {
      return writeSync(this.#outputFd, bytes);
    } catch {
      return 0;
    }
  }

  #watch<Stream extends Writable>(output: Stream): Stream {
    return output.on("drain", () => this.#input?.resume()).on("error", () => this.#onEnd?.());
  }
}

/**
 * Gives a standard pipe a private descriptor and puts `substitute` in its place, so that neither
 * children nor native code can reach it. Node has no `dup2`, but Linux reopens a pipe through /proc
 * and hands out the lowest free number. Returns `fd` itself where that cannot be done.
 */
function moveAside(fd: number, access: number, substitute: string): number {
  if (process.platform !== "linux" || !fstatSync(fd).isFIFO()) return fd;
  const moved = tryOpen(`/proc/self/fd/${fd}`, access | constants.O_NONBLOCK);
  if (moved === undefined) return fd;
  closeSync(fd);
  if (tryOpen(substitute, access | constants.O_APPEND) === undefined) openSync("/dev/null", access);
  return moved;
}

function tryOpen(path: string, flags: number): number | undefined {
  try {
    return openSync(path, flags);
  } catch {
    return undefined;
  }
}
