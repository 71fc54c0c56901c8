import { isAscii } from "node:buffer";

const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_HEADER_LINE_BYTES = 8 * 1024;
/** Above this size, copying ASCII as Latin-1 is faster than treating it as UTF-8. */
const LARGE_BODY_BYTES = 16 * 1024;
const NEWLINE = 0x0a;
const LENGTH_HEADER = /^\s*content-length\s*:(.*)/is;

/** Splits a byte stream into frame bodies, copying each byte at most once. */
export class FrameDecoder {
  readonly #onBody: (body: string) => void;
  #line = "";
  #announced: number | undefined;
  #body: Buffer | undefined;
  #filled = 0;

  constructor(onBody: (body: string) => void) {
    this.#onBody = onBody;
  }

  /** How many more bytes the current body needs. */
  get missing(): number {
    return this.#body ? this.#body.length - this.#filled : 0;
  }

  /** Keeps no reference to `chunk`. Throws when the stream cannot be followed any further. */
  push(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length) {
      at = this.#body ? this.#continueBody(this.#body, chunk, at) : this.#readHeaderLine(chunk, at);
    }
  }

  #readHeaderLine(chunk: Buffer, at: number): number {
    const newline = chunk.indexOf(NEWLINE, at);
    const end = newline < 0 ? chunk.length : newline;
    if (this.#line.length + end - at > MAX_HEADER_LINE_BYTES) {
      throw new Error(`a header line is longer than ${MAX_HEADER_LINE_BYTES} bytes`);
    }
    const line = this.#line + chunk.toString("latin1", at, end);
    this.#line = newline < 0 ? line : "";
    if (newline < 0) return end;
    if (line === "\r" || line === "") return this.#startBody(chunk, end + 1);
    const length = LENGTH_HEADER.exec(line)?.[1]?.trim();
    if (length !== undefined) {
      if (!/^\d+$/.test(length) || Number(length) > MAX_FRAME_BYTES) {
        throw new Error(`Content-Length must be from 0 to ${MAX_FRAME_BYTES}, not ${JSON.stringify(length)}`);
      }
      this.#announced = Number(length);
    }
    return end + 1;
  }

  #startBody(chunk: Buffer, at: number): number {
    const length = this.#announced;
    if (length === undefined) return at;
    this.#announced = undefined;
    if (at + length <= chunk.length) {
      this.#onBody(chunk.toString("utf8", at, at + length));
      return at + length;
    }
    // The system commits these pages only as they are filled.
    this.#body = Buffer.allocUnsafe(length);
    this.#filled = 0;
    return at;
  }

  #continueBody(body: Buffer, chunk: Buffer, at: number): number {
    const copied = chunk.copy(body, this.#filled, at);
    this.#filled += copied;
    if (this.#filled === body.length) {
      this.#body = undefined;
      this.#onBody(body.toString(isAscii(body) ? "latin1" : "utf8"));
    }
    return at + copied;
  }
}

/** Turns bodies into frames, and joins the small ones of one turn into one write. */
export class FrameEncoder {
  readonly #write: (bytes: Buffer) => void;
  #batch = "";

  constructor(write: (bytes: Buffer) => void) {
    this.#write = write;
  }

  send(body: string): void {
    const length = Buffer.byteLength(body);
    if (length > MAX_FRAME_BYTES) {
      throw new Error(`a message of ${length} bytes is over the limit of 64 MiB`);
    }
    // A tick queued from a promise job runs after all other jobs, so their answers join this one.
    if (this.#batch === "") process.nextTick(this.flush);
    this.#batch += `Content-Length: ${length}\r\n\r\n`;
    if (length < LARGE_BODY_BYTES) {
      this.#batch += body;
      if (this.#batch.length >= LARGE_BODY_BYTES) this.flush();
      return;
    }
    this.flush();
    this.#write(Buffer.from(body, length === body.length ? "latin1" : "utf8"));
  }

  readonly flush = (): void => {
    if (this.#batch === "") return;
    const bytes = Buffer.from(this.#batch);
    this.#batch = "";
    this.#write(bytes);
  };
}
