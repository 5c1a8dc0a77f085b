/** Times whole commands, from the start of the process to its exit. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = join(ROOT, "dist/runner/cli/main.js");
export const MACHINE = `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`;

// Node 20 parses that file at every boot. Few machines set it, and every side is timed without it.
delete process.env.NODE_EXTRA_CA_CERTS;

const scratch = mkdtempSync(join(tmpdir(), "offbook-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
export const freshFolder = () => mkdtempSync(join(scratch, "case-"));

const sum = (values) => values.reduce((total, value) => total + value, 0);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The resident memory and the CPU time of a process and of each of its children, by id. It reads Linux's /proc. */
function sampleProcesses(pid) {
  const read = (id, file) => readFileSync(`/proc/${id}/${file}`, "utf8");
  return [pid, ...read(pid, `task/${pid}/children`).split(" ").filter(Boolean).map(Number)].map((id) => {
    const fields = read(id, "stat").split(") ")[1].split(" ").map(Number);
    return { id, cpuTicks: fields[11] + fields[12], residentMb: /VmRSS:\s*(\d+)/.exec(read(id, "status"))[1] / 1024 };
  });
}

/** A command that does not exit with `code` is an error, so that no figure comes from work that went wrong. */
export async function timed(args, { cwd = ROOT, env, code = 0, samples = false } = {}) {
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
  const cpuTicksById = new Map();
  const sample = () => {
    try {
      const processes = sampleProcesses(child.pid);
      peakMb = Math.max(peakMb, sum(processes.map(({ residentMb }) => residentMb)));
      for (const { id, cpuTicks } of processes) cpuTicksById.set(id, cpuTicks);
    } catch {
      // One of them has just exited.
    }
  };
  const sampler = samples ? setInterval(sample, 100) : undefined;
  const [exitCode] = await once(child, "close");
  clearInterval(sampler);
  if (exitCode !== code) throw new Error(`${args.join(" ")} exited with ${exitCode}:\n${stdout.slice(-2000)}`);
  const ownCpuShare = cpuTicksById.get(child.pid) / sum([...cpuTicksById.values()]);
  return { seconds: (performance.now() - startMs) / 1000, stdout, peakMb, ownCpuShare };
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
