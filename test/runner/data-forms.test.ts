import { join } from "node:path";
import { run } from "offbook";
import { expect, test } from "vitest";
import { loadScenariosFromDataFile } from "../../runner/load/data-form.ts";
import { project } from "../support/project.ts";

const desk = `import { agent } from "offbook"; export const desk = agent({ name: "desk", instructions: "" });`;
const keys = `"name": "n", "agent": "./desk.ts#desk", "model": { "desk": ["See http://shop.test # 1"] }`;

async function load(extension, text) {
  const name = `a.scenario.${extension}`;
  return (await loadScenariosFromDataFile(join(project({ "desk.ts": desk, [name]: text }).folder, name)))[0];
}

test("a comment in JSON is never read as text", async () => {
  const text = `\ufeff// a\r\n{ ${keys}, "caller": [\n// b\n"Hi", /* c */], "expect": { "neverSays": [\n// d\n"//shop"] } }`;
  const { messages, failures } = await run(await load("json", text));
  expect(messages.map(({ text }) => text)).toEqual(["Hi", "See http://shop.test # 1"]);
  expect(failures).toMatchObject([{ code: "expectation.neverSays" }]);
});

test.for([
  ["json", `{ ${keys},\n"caller": [Hi] }`, /not JSON: invalid symbol at "Hi"/],
  ["json", `{ ${keys},\n"caller": ["Hi" "there"] }`, /not JSON: comma expected/],
  ["json", `{ ${keys},\n"name": "m" }`, /"name" is there twice/],
  ["json", `[{ ${keys}, "caller": [], "expect": {\n"say": "Hi" } }]`, /Did you mean "says"/],
  ["json", `\n${"[".repeat(99)}${"]".repeat(99)}`, /nested more than 64 deep/],
  ["yaml", `{ ${keys}, "caller": [\n // a\n "Hi"] }`, /a comment begins with #/],
  ["yaml", "expect:\n  state: { paid: }", /At expect\.state\.paid: A value is missing/],
  ["yaml", "variants:\n  b: { expect: { neverCalls: { name: pay, output } } }", /output: A value is missing/],
])("mistake %# is refused with its line", async ([extension, text, message]) => {
  await expect(load(extension, text)).rejects.toMatchObject({ line: 2, message: expect.stringMatching(message) });
});
