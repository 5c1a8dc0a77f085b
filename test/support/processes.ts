import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished, vi } from "vitest";
import { CLI } from "./project.ts";

/** Starts a program that the test will watch or signal. It is ended with the test. */
export function start(command, args, cwd) {
  const child = spawn(command, args, { cwd, env: { ...process.env, FORCE_COLOR: "0" } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (data) => {
      output += data;
    });
  }
  const ended = once(child, "close").then(([code, signal]) => ({ code: code ?? signal, output }));
  return { child, ended, says: (text) => eventually(() => output.includes(text)).then(() => output) };
}

export const startOffbook = (folder, args) => start(process.execPath, [CLI, ...args], folder);

/** Waits until `holds` is true. While it throws, it is not. */
export const eventually = (holds) =>
  vi.waitFor(
    () => {
      if (!holds()) throw new Error(`Still false: ${holds}`);
    },
    { timeout: 60_000, interval: 20 },
  );

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
