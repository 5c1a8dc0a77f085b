/** Times `offbook report` in each format against the runs that it reports on. The argument is the number of runs. */
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { CLI, freshFolder, MACHINE, printTable, timed } from "./timing.mjs";

const runs = process.argv[2] ?? "100000";
const folder = freshFolder();
const database = join(folder, "runs.db");
const offbook = (...args) => timed([CLI, ...args, "--db", database], { samples: true });

const ran = await offbook("run", "test/bench/support-call.scenario.ts", "--trials", runs);
const rows = [["run", ran.seconds, ran.peakMb, statSync(database).size / 1e6]];
for (const name of ["report.html", "report.xml", "report.md", "report.json", "report.otlp.json"]) {
  const file = join(folder, name);
  const { seconds, peakMb } = await offbook("report", "--out", file);
  rows.push([name, seconds, peakMb, statSync(file).size / 1e6]);
  rmSync(file);
}
printTable(`${runs} runs of "support-call", ${MACHINE}`, [["", "seconds", "memory MB", "file MB"], ...rows]);
