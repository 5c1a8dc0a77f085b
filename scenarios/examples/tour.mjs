/** `npm start`: runs one example of each use, and prints each command with an excerpt of its output. Arguments, such as --db, go to every command. */
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const EXAMPLES = "scenarios/examples";

/** A command that does not exit 0 is printed whole, and ends the tour. */
function offbook(command, excerpt) {
  console.log(`$ npx offbook ${command}`);
  const args = ["dist/runner/cli/main.js", ...command.split(" "), ...process.argv.slice(2)];
  const env = { ...process.env, FORCE_COLOR: "0" };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: ROOT, env, encoding: "utf8" });
  if (status !== 0) {
    console.log(stdout + stderr);
    process.exit(status ?? 1);
  }
  console.log(stdout.match(excerpt).join("\n"));
}

console.log("1. Gate CI: a failed expectation, or a flow, tool call or latency that leaves the baseline, exits 1.\n");
offbook(
  `run ${EXAMPLES}/support.scenario.ts --baseline ${EXAMPLES}/support.baseline.json`,
  /^(?:PASS|Runs|Latency|Baseline) .*/gm,
);

console.log("\n2. Delegation against handoff: the same reading, by a sub-agent and by an agent that takes over.\n");
offbook(`run ${EXAMPLES}/coding-context.scenario.ts`, /^.* a turn .*/gm);

console.log("\n3. Two prompts, replayed from the tapes of a real model (SmolLM2-135M) with no key and no network.\n");
offbook(`run ${EXAMPLES}/real-model`, /^(?:Runs|Floor) .*/gm);
offbook("compare", /^(?!Figures).+/gm);

console.log(
  "\nThese are excerpts. `npx offbook report --open` shows the last batch, and docs/tutorial.md tests an agent of your own.",
);
