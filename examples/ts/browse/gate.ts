// A proxy through which the browser makes every connection, so that no redirect, frame or script
// can reach this machine or its network. It connects to the very address that it has checked.

import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { type AddressInfo, BlockList, connect } from "node:net";
import { pipeline } from "node:stream";

const PRIVATE = new BlockList();
for (const range of [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
  "::/96",
  "64:ff9b::/32",
  "2002::/16",
  "fc00::/7",
  "fe80::/9",
  "ff00::/8",
]) {
  const [network = "", bits] = range.split("/");
  PRIVATE.addSubnet(network, Number(bits), network.includes(":") ? "ipv6" : "ipv4");
}

export interface Gate {
  readonly address: string;
  /** Why connections were not made. */
  readonly problems: Set<string>;
  close(): void;
}

export async function openGate(allowPrivate: string[]): Promise<Gate> {
  const problems = new Set<string>();
  async function checked(target: string, defaultPort: number): Promise<{ host: string; port: number }> {
    const url = new URL(target);
    const name = url.hostname.replace(/^\[|\]$/g, "");
    const { address, family } = await lookup(name, { verbatim: false });
    const isAllowed = allowPrivate.some((entry) => [name, url.host].includes(entry.toLowerCase()));
    if (!isAllowed && PRIVATE.check(address, family === 6 ? "ipv6" : "ipv4")) {
      throw new Error(`${url.host} is private; a person can add it to \`allow_private\``);
    }
    return { host: address, port: Number(url.port || defaultPort) };
  }
  const refuse = (connection: { destroy(): void }) => (error: Error) => {
    problems.add(error.message);
    connection.destroy();
  };

  const server = createServer((incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    checked(url, 80)
      .then((place) => {
        const { pathname, search } = new URL(url);
        const forwarded = request({ ...place, method, headers, path: pathname + search, agent: false }, (answer) => {
          pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {});
        });
        pipeline(incoming, forwarded.on("error", refuse(outgoing)), () => {});
      })
      .catch(refuse(outgoing));
  });
  server.on("connect", ({ url }, socket) => {
    socket.on("error", () => socket.destroy());
    checked(`https://${url}`, 443)
      .then(async (place) => {
        const upstream = connect(place);
        await once(upstream, "connect");
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        pipeline(socket, upstream, socket, () => {});
      })
      .catch(refuse(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    problems,
    close: () => server.close().closeAllConnections(),
  };
}
