/** Times whole commands, from the start of the process to its exit. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = join(ROOT, "dist/runner/cli/main.js");
export const MACHINE = `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`;

const scratch = mkdtempSync(join(tmpdir(), "offbook-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
export const freshFolder = () => mkdtempSync(join(scratch, "case-"));

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The resident memory of a process and its children together. */
async function residentMb(pid) {
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "pid=,ppid=,rss="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  return rows.reduce((total, [own, parent, kb]) => total + (own === pid || parent === pid ? kb / 1024 : 0), 0);
}

/** A command that does not exit with `code` is an error, so that no figure comes from work that went wrong. */
export async function timed(args, { cwd = ROOT, env, code = 0, memory = false } = {}) {
  const startMs = performance.now();
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  let stdout = "";
  let peakMb = 0;
  child.stdout.on("data", (data) => {
    stdout += data;
  });
  const watch = async () => {
    const nowMb = await residentMb(child.pid);
    peakMb = Math.max(peakMb, nowMb);
  };
  const sampler = memory ? setInterval(watch, 100) : undefined;
  const [exitCode] = await once(child, "close");
  clearInterval(sampler);
  if (exitCode !== code) throw new Error(`${args.join(" ")} exited with ${exitCode}:\n${stdout.slice(-2000)}`);
  return { seconds: (performance.now() - startMs) / 1000, stdout, peakMb };
}

/** Takes the measures in turn, `rounds` times over, so that a slow spell of the machine falls on all of them alike. */
export async function sideBySide(rounds, measures) {
  const samples = Object.keys(measures).map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of Object.values(measures).entries()) samples[index].push(await measure());
  }
  return Object.fromEntries(Object.keys(measures).map((name, index) => [name, median(samples[index])]));
}

export function printTable(title, rows) {
  const text = (value) => (typeof value === "number" ? Number(value.toPrecision(3)).toLocaleString("en-US") : value);
  const width = Math.max(46, ...rows.map(([label]) => label.length));
  console.log(`\n${title}`);
  for (const [label, ...values] of rows)
    console.log(`  ${label.padEnd(width)}${values.map((value) => `${text(value)}`.padStart(12)).join("")}`);
}

/** Each of `targets` is `{ measure, figure }`, with `atLeast` or `atMost`. */
export function printTargets(targets) {
  const rows = targets.map(({ measure, figure, atLeast, atMost }) => {
    const [sign, bound, isMet] =
      atMost === undefined ? ["≥", atLeast, figure >= atLeast] : ["≤", atMost, figure <= atMost];
    return [measure, figure, `${sign} ${Number(bound.toPrecision(3))}`, isMet ? "met" : "missed"];
  });
  printTable("Each measure, its figure and its target", rows);
}
