import { closeSync, constants, createReadStream, fstatSync, openSync, readSync, writeSync } from "node:fs";
import type { Socket, SocketConstructorOpts } from "node:net";
import type { Readable, Writable } from "node:stream";
import { builtin } from "../builtins.js";
import { keepChildrenOffStdio } from "./child-stdio.js";

const READ_BUFFER_BYTES = 256 * 1024;
/** A burst of requests is taken in parts, so that the host handles one part's answers during the next. */
const SHORT_READ_BYTES = 4 * 1024;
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

export interface Reader {
  /** Must not keep its argument. */
  onChunk(chunk: Buffer): void;
  /** Called when either direction closes. */
  onEnd(): void;
  /** How many more bytes the current message needs. */
  missing(): number;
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

  listen({ onChunk, onEnd, missing }: Reader): void {
    if (this.#onEnd) throw new Error("runExtension can be called only once in a process");
    this.#onEnd = onEnd;
    const fd = this.#inputFd;
    const buffer = Buffer.allocUnsafe(READ_BUFFER_BYTES);
    const short = buffer.subarray(0, SHORT_READ_BYTES);
    const nextBuffer = (): Buffer => (missing() > SHORT_READ_BYTES ? buffer : short);
    const onRead = (length: number): void => onChunk(buffer.subarray(0, length));
    // The first request is usually waiting, and can be answered before Node's streams are loaded.
    if (fd !== 0) onRead(transferred(() => readSync(fd, buffer)));
    setImmediate(() => {
      // `onread` reuses one buffer and skips the stream machinery.
      const options = { fd, readable: true, writable: false, onread: { buffer: nextBuffer, callback: onRead } };
      const input: Readable = fstatSync(fd).isFile()
        ? createReadStream("", { fd }).on("data", (chunk) => onChunk(chunk as Buffer))
        : openSocket(options);
      this.#input = input.on("end", onEnd).on("error", onEnd);
    });
  }

  readonly write = (bytes: Buffer): void => {
    const fd = this.#outputFd;
    const written = fd === 1 || this.#output?.writableLength ? 0 : transferred(() => writeSync(fd, bytes));
    if (written === bytes.length) return;
    this.#output ??= this.#watch(openSocket({ fd, readable: false, writable: true }));
    this.#output.write(bytes.subarray(written));
    if (this.#output.writableLength > MAX_BACKLOG_BYTES) this.#input?.pause();
  };

  /** Resolves when all that was written has left the process. */
  drained(): Promise<unknown> {
    const output = this.#output;
    return output?.writableLength ? new Promise((resolve) => output.write("", resolve)) : Promise.resolve();
  }

  #watch<Stream extends Writable>(output: Stream): Stream {
    return output.on("drain", () => this.#input?.resume()).on("error", () => this.#onEnd?.());
  }
}

function openSocket(options: SocketConstructorOpts): Socket {
  return new (builtin("node:net").Socket)(options);
}

/** A pipe that is not ready, or is broken, moves no bytes. It is left for a socket to wait on or report. */
function transferred(transfer: () => number): number {
  try {
    return transfer();
  } catch {
    return 0;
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
