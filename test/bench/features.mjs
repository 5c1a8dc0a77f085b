/** Each feature through the interface that users call, at a usual size and at ten times that. An argument chooses some by name. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parcelFixtures, withAimock } from "./parcel/aimock.mjs";
import { DESK_PROJECTS, parcelFiles, writeProject } from "./project.mjs";
import { CLI, printTable, ROOT, timed } from "./timing.mjs";

const SUPPORT_CALL = JSON.stringify(join(ROOT, "test/bench/support-call.scenario.ts"));
const JITI = join(ROOT, "node_modules/jiti/lib/jiti-cli.mjs");
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A function that times a command in a new project. */
function project(files) {
  const cwd = writeProject(files);
  return async (args, options) => (await timed(args, { cwd, ...options })).seconds;
}

const example = (name) => join(ROOT, "scenarios/examples", name);
const trialsOf = (path, options) => (count) =>
  project()([CLI, "run", path, "--trials", `${count}`, "--workers", "1"], options);

const deskTrials = (kind) => (count) =>
  project(DESK_PROJECTS[kind])([CLI, "run", "--trials", `${count}`, "--workers", "1"]);

/** Times `args` after `batches` runs of a file of `count` scenarios. Every tenth is tagged "slow", and fails. */
async function afterBatches(count, batches, args, code = 0) {
  const time = project({
    "a.scenario.ts": `import { scenario } from "offbook"; import base from ${SUPPORT_CALL};
    export default Array.from({ length: ${count} }, (_, index) =>
      scenario({ ...base, name: "call " + index, ...(index % 10 === 0 && { tags: ["slow"], expect: { says: "sorry" } }) }));`,
  });
  for (let batch = 0; batch < batches; batch++) await time([CLI, "run"], { code: 1 });
  return time([CLI, ...args], { code });
}

const fetching = `
  import { HttpResponse, http } from "msw";
  import { scenario } from "offbook";
  import supportCall from ${SUPPORT_CALL};
  export default scenario({
    ...supportCall,
    tools: { lookup_order: async ({ id }) => (await fetch("https://shop.example/" + id)).json() },
    http: [http.get("https://shop.example/:id", ({ params }) => HttpResponse.json(params))],
  });`;

const logOf = (index) =>
  times(10, (turn) => [
    { role: "user", content: `Where is order ${index}-${turn}?` },
    {
      role: "assistant",
      tool_calls: [{ id: `c${turn}`, function: { name: "find", arguments: `{"id":"${index}-${turn}"}` } }],
    },
    { role: "tool", tool_call_id: `c${turn}`, content: '{"status":"shipped"}' },
    { role: "assistant", content: "It has shipped." },
  ]).flat();

const FEATURES = [
  [
    "YAML files",
    1000,
    (count) => {
      const text = readFileSync(example("order.scenario.yaml"), "utf8");
      const files = times(count, (index) => [`${index}.scenario.yaml`, text.replace("an order", `order ${index}`)]);
      return project({ ...Object.fromEntries(files), "support.ts": readFileSync(example("support.ts")) })([CLI, "run"]);
    },
  ],
  [
    "TypeScript files, not compiled before",
    100,
    (count) => {
      const file = (index) =>
        `import { scenario } from "offbook"; import base from ${SUPPORT_CALL}; export default scenario({ ...base, name: "${index}" });`;
      return project(Object.fromEntries(times(count, (index) => [`${index}.scenario.ts`, file(index)])))([CLI, "run"]);
    },
  ],
  [
    "runs that fetch from msw",
    1000,
    (count) => project({ "a.scenario.ts": fetching })([CLI, "run", "--trials", `${count}`, "--workers", "1"]),
  ],
  ["runs of the LiveKit example", 50, trialsOf(example("livekit"))],
  ["runs of the OpenAI Agents example", 200, trialsOf(example("openai-agents"))],
  ["runs through app()", 100, deskTrials("app() on the AI SDK")],
  ["runs through livekitApp()", 20, deskTrials("livekitApp()")],
  [
    "scenarios of one file, recorded",
    50,
    (CASES) =>
      withAimock(parcelFixtures(3 * CASES), [], (origin) =>
        project(parcelFiles("taped"))([CLI, "run", "--record"], {
          env: { CLIENT: "openai", CASES, BASE_URL: `${origin}/v1` },
        }),
      ),
  ],
  ["scenarios, some chosen by -t", 100, (count) => afterBatches(count, 0, ["run", "-t", "7$"])],
  ["scenarios, some chosen by --tag", 100, (count) => afterBatches(count, 0, ["run", "--tag", "slow"], 1)],
  ["scenarios, some chosen by --failed", 100, (count) => afterBatches(count, 1, ["run", "--failed"], 1)],
  ["scenarios regraded", 100, (count) => afterBatches(count, 1, ["regrade"], 1)],
  ["scenarios in a trend of three batches", 100, (count) => afterBatches(count, 3, ["trend"])],
  ["runs estimated by patterns", 100, (count) => afterBatches(count, 1, ["patterns", "--like", "openai/gpt-4.1"])],
  [
    "runs of explore on an agent's file",
    100,
    (count) => project()([CLI, "explore", `${example("support.ts")}#support`, "--runs", `${count}`, "--workers", "1"]),
  ],
  [
    "calls driven through start()",
    500,
    (count) => {
      const loop = `import { start } from "offbook"; import base from "./desk.scenario.ts";
      const { caller, ...undriven } = base;
      for (let trial = 1; trial <= ${count}; trial++) {
        const phone = await start(undriven, { trial });
        await phone.say("Where is order A1001?");
        if ((await phone.end()).reason) process.exit(1);
      }`;
      return project({ ...DESK_PROJECTS["built-in agents"], "loop.ts": loop })([JITI, "loop.ts"]);
    },
  ],
  [
    "runs through run()",
    2000,
    (count) => {
      const loop = `import { run } from "offbook"; import call from ${SUPPORT_CALL};
      for (let trial = 1; trial <= ${count}; trial++) if ((await run(call, { trial })).reason) process.exit(1);`;
      return project({ "loop.ts": loop })([JITI, "loop.ts"]);
    },
  ],
  [
    "Vitest tests",
    200,
    (count) => {
      const tests = `import { scenario } from "offbook"; import { testScenario } from "offbook/vitest"; import base from ${SUPPORT_CALL};
      for (let index = 0; index < ${count}; index++) testScenario(scenario({ ...base, name: "call " + index }));`;
      return project({ "a.test.ts": tests })([join(ROOT, "node_modules/vitest/vitest.mjs"), "run"]);
    },
  ],
  [
    "ten-turn logs imported",
    300,
    (count) =>
      project({ "log.jsonl": times(count, (index) => JSON.stringify(logOf(index))).join("\n") })([
        CLI,
        "import",
        "log.jsonl",
      ]),
  ],
  [
    "runs merged from two shards",
    5000,
    async (count) => {
      const time = project();
      for (const index of [1, 2]) {
        await time([
          CLI,
          "run",
          JSON.parse(SUPPORT_CALL),
          "--trials",
          `${count}`,
          "--shard",
          `${index}/2`,
          "--db",
          `${index}.db`,
        ]);
      }
      return time([CLI, "merge", "1.db", "2.db"]);
    },
  ],
];

const rows = [];
for (const [name, count, measure] of FEATURES.filter(([name]) => name.match(process.argv[2] ?? ""))) {
  const [usual, large] = [await measure(count), await measure(10 * count)];
  rows.push([`${count.toLocaleString("en-US")} ${name}`, usual, large, large / usual]);
}
printTable("Seconds for the whole command, for ten times as many, and their ratio", rows);

if (process.env.TAU_BENCH && process.env.TAU2_RESULTS) {
  const suite = async (name) => [
    name,
    await project()([CLI, "run", join(ROOT, `scenarios/tau/${name}.scenario.ts`)], { code: 1 }),
  ];
  printTable("Seconds for a tau suite", [await suite("airline"), await suite("retail")]);
} else console.log("\nThe tau suites are left out: they need TAU_BENCH, TAU2_BENCH and TAU2_RESULTS.");
