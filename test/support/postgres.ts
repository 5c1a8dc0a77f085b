import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { needs } from "./needs.ts";
import { eventually, freePort } from "./processes.ts";

const DEBIAN_FOLDER = "/usr/lib/postgresql";
const NOBODY = 65534;

/** Starts a Postgres of the test's own on loopback. */
export async function startPostgres(context) {
  const version = existsSync(DEBIAN_FOLDER) && readdirSync(DEBIAN_FOLDER).at(-1);
  const program = (name) => join(DEBIAN_FOLDER, `${version}`, "bin", name);
  needs(context, `Postgres in ${DEBIAN_FOLDER}`, existsSync(program("postgres")));
  const folder = mkdtempSync(join(tmpdir(), "offbook-postgres-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  // Postgres refuses to run as root.
  const options = { cwd: folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (options.uid) chownSync(folder, NOBODY, NOBODY);
  const initFlags = ["-D", folder, "-U", "postgres", "-A", "trust", "--no-sync", "--no-locale"];
  await promisify(execFile)(program("initdb"), initFlags, options);

  const port = await freePort();
  const server = spawn(
    program("postgres"),
    ["-D", folder, "-h", "127.0.0.1", "-p", `${port}`, "-k", "", "-F"],
    options,
  );
  const ended = once(server, "close");
  // SIGQUIT also ends the server's child processes, and frees its shared memory.
  onTestFinished(async () => void (server.kill("SIGQUIT") && (await ended)));
  let log = "";
  server.stderr.on("data", (data) => {
    log += data;
  });
  await eventually(() => log.includes("ready to accept connections"));
  return { url: `postgres://postgres@127.0.0.1:${port}/postgres` };
}
