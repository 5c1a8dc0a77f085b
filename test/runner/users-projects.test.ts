import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../support/project.ts";

const IMPORT = 'import { agent, call, scenario, script, scriptedModel, tool } from "offbook";';
const scenarioOf = (work, rest = "") => `scenario({
  name: "one", caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }),
  agent: agent({ name: "a", instructions: "", tools: { work: tool({ description: "", run: () => ${work} }) } }), ${rest}
})`;

async function outputOf(files, { installed = false, env = {} } = {}) {
  const { offbook, query, folder } = project(files);
  if (installed) {
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(ROOT, join(folder, "node_modules/offbook"));
  }
  expect(await offbook(["run"], env)).toMatchObject({ code: 0, stderr: "" });
  return query("SELECT output FROM tool_calls")[0].output;
}

test.for([false, true])("CommonJS and ES modules both load (offbook installed: %s)", async (installed) => {
  const required = 'const { agent, call, scenario, script, scriptedModel, tool } = require("offbook");';
  const projects = [
    {
      "package.json": "{}",
      "word.js": 'exports.word = "hi";',
      "a.scenario.js": `${required} module.exports = ${scenarioOf('require("./word").word')}`,
    },
    {
      "package.json": '{ "type": "commonjs" }',
      "word.ts": 'export enum Word { Hi = "hi" }',
      "a.scenario.ts": `${IMPORT} import { Word } from "./word"; export default ${scenarioOf("Word.Hi")}`,
    },
    {
      "package.json": '{ "type": "module" }',
      "word.ts": 'export default "hi";',
      "a.scenario.ts": `${IMPORT} const word = await import("./word.js"); export default ${scenarioOf("word.default")}`,
    },
    {
      "word.cjs": 'module.exports = "hi";',
      "a.scenario.mjs": `${IMPORT} import word from "./word.cjs"; export default [${scenarioOf("word")}]`,
    },
    {
      "word.js": 'module.exports = "hi";',
      "a.scenario.ts": `${IMPORT} import word from "./word.js"; export default ${scenarioOf("word")}`,
    },
  ];
  for (const files of projects) expect(await outputOf(files, { installed })).toBe("hi");
});

test("path aliases, and spaces and accents in paths, work", async () => {
  const files = {
    "tsconfig.json": '{ /* a comment */ "extends": "./base.json", }',
    "base.json": '{ "compilerOptions": { "paths": { "@/*": ["./código fuente/*"] } } }',
    "código fuente/word.ts": 'export const word: string = "hi";',
    "mes scénarios/café #1.scenario.ts": `${IMPORT} import { word } from "@/word"; export default ${scenarioOf("word")}`,
  };
  expect(await outputOf(files)).toBe("hi");
});

test("a .env file is read whole, whatever its line ends and blank lines, and does not override the environment", async () => {
  const files = {
    ".env": '\ufeffFIRST=one\r\n# a comment\r\n  \nexport SECOND="two words"\rTHIRD=file\r\t\rFOURTH=4',
    "a.scenario.ts": `${IMPORT} export default ${scenarioOf("['FIRST', 'SECOND', 'THIRD', 'FOURTH'].map((name) => process.env[name])")}`,
  };
  expect(await outputOf(files, { env: { THIRD: "shell" } })).toBe('["one","two words","shell","4"]');
});

test("errors point at the lines of the user's TypeScript", async () => {
  const types = "interface Unused {\n  a: string;\n}\ntype Also = Unused;\n";
  const { offbook, write } = project({
    "runner/grade.ts": `${types}export function grade(): void {\n  throw new Error("no good");\n}`,
    "a.scenario.ts": `${IMPORT} import { grade } from "./runner/grade.ts"; export default ${scenarioOf("1", "check: grade")}`,
  });
  expect((await offbook(["run"])).stdout).toMatch(/no good\n +at .*grade\.ts:6:\d+\)\n\n/);
  write("a.scenario.ts", `${IMPORT}\n${types}export default ${scenarioOf("1", "expcet: {}")}`);
  expect((await offbook(["run"])).stderr).toMatch(/^a\.scenario\.ts:6: .*Did you mean "expect"\?\n$/);
  write("a.scenario.ts", `${types}export default {;`);
  expect(await offbook(["run"])).toMatchObject({ code: 2, stderr: expect.stringMatching(/a\.scenario\.ts:5/) });
});

test("the config gives defaults, which flags override, and its mistakes are refused", async () => {
  const { offbook, query, write } = project({
    "suite/a.scenario.ts": `${IMPORT} export default ${scenarioOf("1")}`,
    "other/b.scenario.ts": "broken(",
    "offbook.config.json": '{ "paths": ["suite"], "db": "out.db", "trials": 3 }',
  });
  await offbook(["run"]);
  await offbook(["run", "--trials", "2"]);
  expect(query("SELECT count(*) AS runs FROM runs GROUP BY batch", "out.db")).toEqual([{ runs: 3 }, { runs: 2 }]);
  expect((await offbook(["show"])).code).toBe(0);
  write("offbook.config.json", '{ "trails": 3 }');
  expect(await offbook(["run"])).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "trials"?') });
  write("offbook.config.json", '{\n  "trials": 3,\n}');
  expect((await offbook(["run"])).stderr).toMatch(/^offbook\.config\.json: line 3: This is not JSON/);
  write("offbook.config.json", '{ "seed": [1, 2] }');
  expect((await offbook(["run"])).stderr).toContain('"seed" must be text or a number');
  write("offbook.config.json", '{ "trials": 0 }');
  expect((await offbook(["run"])).stderr).toMatch(/^offbook\.config\.json: "trials": It must be a whole number/);
});

const DESK = 'import { agent } from "offbook";\nexport const desk = agent({ name: "desk", instructions: "" });';
const yamlOf = (name) => `name: ${name}\nagent: ./desk.ts#desk\ncaller: [Hi]\nmodel: { desk: [Hello] }`;

test("scenarios behind links, or with capitals in their ending, are each run once", async () => {
  const { offbook, query, folder } = project({
    "shared/desk.ts": DESK,
    "shared/one.scenario.yaml": yamlOf("one"),
    "shared/deep/desk.ts": DESK,
    "shared/deep/two.scenario.yaml": yamlOf("two"),
    "shared/deep/Three.Scenario.YML": yamlOf("three"),
    "suite/._one.scenario.yaml": "\0",
  });
  const links = { "one.scenario.yaml": "../shared/one.scenario.yaml", a: "../shared/deep", b: "a", loop: "." };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, "suite", name));
  expect(await offbook(["run", "suite"])).toMatchObject({ code: 0, stderr: "" });
  expect(query("SELECT scenario FROM runs ORDER BY 1").map(({ scenario }) => scenario)).toEqual([
    "one",
    "three",
    "two",
  ]);
  symlinkSync("gone.yaml", join(folder, "suite/gone.scenario.yaml"));
  expect(await offbook(["run", "suite"])).toMatchObject({ code: 2, stderr: expect.stringContaining("no file") });
});

test.for([
  ["const x = ;", "ParseError: Unexpected token"],
  ["nothing.here;", "nothing is not defined"],
  ['require("./gone.ts");', "Cannot find module './gone.ts'"],
])("a mistake in a module that YAML names has its line in both files: %s", async ([line, message]) => {
  const { offbook } = project({ "desk.ts": `${DESK}\n${line}`, "a.scenario.yaml": yamlOf("one") });
  expect(await offbook(["run"])).toMatchObject({ code: 2, stderr: `a.scenario.yaml:2: desk.ts:3: ${message}\n` });
});
