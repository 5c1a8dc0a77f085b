/** "parcel" through `app()`, scripted and from tapes, beside the same app against aimock. */
import { join } from "node:path";
import { parcelFixtures, withAimock } from "./parcel/aimock.mjs";
import { parcelFiles, writeProject } from "./project.mjs";
import { CLI, freshFolder, printTable, sideBySide, timed } from "./timing.mjs";

const ROUNDS = 3;
const ONE_WORKER = ["--workers", "1"];
const [TAPED_CASES, TAPED_TRIALS] = [100, 200];

/** The runs a second of one whole `offbook run`, with a new database. */
async function offbookRate(cwd, trials, env, flags = []) {
  const args = ["--trials", `${trials}`, "--db", join(freshFolder(), "runs.db"), ...flags];
  const { seconds } = await timed([CLI, "run", ...args], { cwd, env });
  return (trials * (env.CASES ?? 1)) / seconds;
}

const warm = (env, ...args) => timed(["test/bench/parcel/warm.mjs", ...args], { env });
const warmRate = async (env) => Number((await warm(env)).stdout);
const aimockRate = (fixtures, env) =>
  withAimock(fixtures, [], (origin) => warmRate({ ...env, BASE_URL: `${origin}/v1` }));

function scripted(CLIENT, TURNS, trials) {
  const [project, env] = [writeProject(parcelFiles("parcel")), { CLIENT, TURNS }];
  return sideBySide(ROUNDS, {
    ours: () => offbookRate(project, trials, env),
    oneWorker: () => offbookRate(project, trials / 2, env, ONE_WORKER),
    aimock: () => aimockRate(parcelFixtures(TURNS), env),
    alone: () => warmRate(env),
  });
}

/** Each side records the suite from the same provider, which is gone when they replay it. */
async function taped() {
  const [project, recorded] = [writeProject(parcelFiles("taped")), freshFolder()];
  const env = { CLIENT: "openai", CASES: TAPED_CASES };
  await withAimock(parcelFixtures(3 * TAPED_CASES), [], async (provider) => {
    env.BASE_URL = `${provider}/v1`;
    await offbookRate(project, TAPED_TRIALS, env, ["--record"]);
    await withAimock(recorded, ["--record", "--provider-openai", provider], (origin) =>
      warm({ ...env, BASE_URL: `${origin}/v1` }, "once"),
    );
  });
  return sideBySide(ROUNDS, {
    ours: () => offbookRate(project, TAPED_TRIALS, env),
    oneWorker: () => offbookRate(project, TAPED_TRIALS / 2, env, ONE_WORKER),
    aimock: () => aimockRate(recorded, env),
  });
}

export default async function apps() {
  const cases = [
    ["parcel on the openai client", await scripted("openai", 3, 30_000), 3],
    ["parcel on the AI SDK", await scripted("ai-sdk", 3, 14_000), 2.5],
    ["a taped suite, replayed", await taped(), 3],
    ["100 turns on the openai client", await scripted("openai", 100, 60)],
    ["100 turns on the AI SDK", await scripted("ai-sdk", 100, 10)],
  ];
  printTable(
    `Conversations a second: through app(), against aimock, their ratio, with one worker, and with a stub for fetch (median of ${ROUNDS})`,
    cases.map(([name, { ours, oneWorker, aimock, alone = "" }]) => [
      name,
      ours,
      aimock,
      ours / aimock,
      oneWorker,
      alone,
    ]),
  );
  return cases.flatMap(([name, { ours, aimock }, atLeast]) =>
    atLeast ? { measure: `${name}, against aimock`, figure: ours / aimock, atLeast } : [],
  );
}
