import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { needs } from "./needs.ts";
import { freePort, start } from "./processes.ts";

/** Starts a Redis of the test's own on loopback. */
export async function startRedis(context) {
  needs(context, "redis-server on the PATH", spawnSync("redis-server", ["--version"]).status === 0);
  const port = await freePort();
  const server = start("redis-server", ["--port", `${port}`, "--bind", "127.0.0.1", "--save", ""], tmpdir());
  await server.says("Ready to accept connections");
  return { url: `redis://127.0.0.1:${port}`, server };
}
