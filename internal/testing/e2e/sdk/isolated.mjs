// Runs one client's script in a network namespace that has only loopback. There,
// the daemon has the address that docs/conol.md gives it, by way of a socket file.
// Usage: OPENAI_API_KEY=KEY unshare -rn node isolated.mjs SOCKET CLIENT WAY
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import os from "node:os";
import { pipeline } from "node:stream";

const [socket, client, way] = process.argv.slice(2);

if (Object.keys(os.networkInterfaces()).length > 0) throw new Error("this is not a new network namespace");
execFileSync("ip", ["link", "set", "lo", "up"]);
const relay = net.createServer((conn) => pipeline(conn, net.connect(socket), conn, () => {}));
await once(relay.listen(8765, "127.0.0.1"), "listening");
process.env.OPENAI_BASE_URL = "http://127.0.0.1:8765/v1/sites/conol";

// The outcome is printed as JSON: what the client's loop gave, or the error that it made of a failure.
const { default: loop } = await import(`./${client}.mjs`);
const outcome = await loop(way).catch((error) => ({ error: error.message, status: error.status ?? error.statusCode }));
process.stdout.write(JSON.stringify(outcome), () => process.exit());
