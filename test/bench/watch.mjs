/** The time from saving an agent's file to the result under `--watch`, against `offbook run` after the same save. */
import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DESK_PROJECTS, writeProject } from "./project.mjs";
import { CLI, printTable, sideBySide, timed } from "./timing.mjs";

const ROUNDS = 5;
/** The time between a result and the next save, in which the next worker gets ready. */
const EDITING_MS = 3000;

const save = (cwd) => appendFileSync(join(cwd, "desk.ts"), `// ${performance.now()}\n`);

async function measure(files) {
  const [cold, watched] = [writeProject(files), writeProject(files)];
  const child = spawn(process.execPath, [CLI, "run", "--watch"], {
    cwd: watched,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const output = child.stdout[Symbol.asyncIterator]();
  const nextResult = async () => {
    let text = "";
    while (!text.includes("Watching for changes")) {
      const { done, value } = await output.next();
      assert(!done, text);
      text += value;
    }
    assert.match(text, /1 passed/);
  };
  try {
    await nextResult();
    await timed([CLI, "run"], { cwd: cold });
    return await sideBySide(ROUNDS, {
      async coldMs() {
        await sleep(EDITING_MS);
        save(cold);
        return 1000 * (await timed([CLI, "run"], { cwd: cold })).seconds;
      },
      async watchedMs() {
        const startMs = performance.now();
        save(watched);
        await nextResult();
        return performance.now() - startMs;
      },
    });
  } finally {
    if (child.kill()) await once(child, "exit");
  }
}

export default async function watch() {
  const rows = [];
  for (const [name, files] of Object.entries(DESK_PROJECTS)) {
    const { coldMs, watchedMs } = await measure(files);
    rows.push([name, coldMs, watchedMs, watchedMs / coldMs]);
  }
  printTable(`Milliseconds from a save to a result: cold, under --watch, and their ratio (median of ${ROUNDS})`, rows);
  return rows.map(([name, , , figure]) => ({
    measure: `--watch against a cold start, ${name}`,
    figure,
    atMost: 1 / 3,
  }));
}
