/** What the simulations on a random loopback provider share. */
import { execFile } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { createJiti } from "jiti";
import { CLI, freshFolder, ROOT } from "./timing.mjs";

export const importSource = (path) => createJiti(import.meta.url).import(join(ROOT, path));

export const { randomStream } = await importSource("engine/world/random.ts");

export const logNormal = (random, median, sigma) =>
  median * Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));

/** A folder for the tapes and the database of copies of a scenario file. `run` gives what `offbook run --json` prints. */
export function scratchSuite(file, sharedEnv, copies = 1) {
  const folder = freshFolder();
  for (let copy = 0; copy < copies; copy++)
    copyFileSync(join(ROOT, "test/bench", file), join(folder, `${copy}-${file}`));
  const run = (flags, env) =>
    new Promise((resolve, reject) => {
      const options = { cwd: folder, env: { ...process.env, ...sharedEnv, ...env }, maxBuffer: 1e9 };
      execFile(process.execPath, [CLI, "run", "--json", ...flags], options, (error, stdout, stderr) =>
        error && error.code !== 1 ? reject(new Error(stderr)) : resolve(JSON.parse(stdout)),
      );
    });
  return { folder, run };
}
