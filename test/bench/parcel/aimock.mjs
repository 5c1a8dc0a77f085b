/** The peer for apps: `@copilotkit/aimock` on loopback, in a process of its own so that it has the second core. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freshFolder, ROOT } from "../timing.mjs";

const AIMOCK = join(ROOT, "node_modules/@copilotkit/aimock/dist/cli.js");

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A folder of fixtures that answer the questions about that many parcels. */
export function parcelFixtures(parcels) {
  const calls = Array.from({ length: parcels }, (_, index) => ({
    match: { userMessage: `Where is P${index}?` },
    response: { toolCalls: [{ name: "find_parcel", arguments: JSON.stringify({ id: `P${index}` }) }] },
  }));
  const reply = { match: { hasToolResult: true }, response: { content: "It was delivered." } };
  const folder = freshFolder();
  writeFileSync(join(folder, "parcel.json"), JSON.stringify({ fixtures: [reply, ...calls] }));
  return folder;
}

/** Serves the fixtures in `folder` while `work` runs, which is given the server's origin. */
export async function withAimock(folder, flags, work) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const args = [AIMOCK, "--port", `${port}`, "--fixtures", folder, "--log-level", "silent", ...flags];
  const child = spawn(process.execPath, args, { stdio: "ignore" });
  try {
    while (!(await fetch(`${origin}/health`).catch(() => {}))) {
      if (child.exitCode !== null) throw new Error("aimock did not start.");
      await sleep(50);
    }
    return await work(origin);
  } finally {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }
}
