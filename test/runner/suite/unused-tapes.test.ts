import { rmSync } from "node:fs";
import { join, relative } from "node:path";
import { run } from "offbook";
import { expect, test } from "vitest";
import { chat, provider, tapesIn } from "../../support/live.ts";
import { project } from "../../support/project.ts";

test("pruning deletes the tapes of what is gone from the suite, and no others", async () => {
  const { baseURL, model } = await provider(() => "Yes");
  const scenarios = (...list) => `
    import { agent, liveModel, script, scriptedModel } from "offbook";
    const model = liveModel({ baseURL: "${baseURL}", model: "stand-in" });
    const shared = { agent: agent({ name: "desk", instructions: "Help." }), caller: script(["Hi"]), model };
    export default ${JSON.stringify(list)}.map((own) => ({ ...shared, ...own }));`;
  const varied = { name: "varied", trials: 2, variants: { x: {}, y: {} } };
  const { offbook, folder, write } = project({
    "a.scenario.ts": scenarios(
      { ...varied, variants: { ...varied.variants, z: {} } },
      ...["gone", "old name", "moved", "tested"].map((name) => ({ name })),
    ),
    "skipped/c.scenario.ts": scenarios({ name: "skipped" }),
    "emptied/d.scenario.ts": scenarios({ name: "emptied" }),
    "__tapes__/released-00000000/1.tape.jsonl": '{"offbookTape":1}\n',
  });
  const command = (...args) => offbook(["run", "--in-process", ...args]);
  const tapes = () => tapesIn(folder).map((path) => relative(folder, path).replace(/.*__\/|-\w{8}|\.tape.*/g, ""));
  await command("--record");
  await run(chat(model, { name: "coded" }), { tapes: "record", tapeDir: join(folder, "__tapes__") });
  const all = tapes();

  write("a.scenario.ts", scenarios(varied, { name: "new name" }));
  write("b.scenario.ts", scenarios({ name: "moved" }));
  write("deep/e.test.ts", 'testScenario({ name: "tested" });');
  write("skipped/c.scenario.ts", 'import { skipFile } from "offbook"; skipFile("Not today.");');
  rmSync(join(folder, "emptied/d.scenario.ts"));
  expect((await command("--prune")).stdout).toContain(
    'If "new name" was renamed from that, give it the key id: "old name"',
  );
  expect(tapes()).toEqual(all);

  const deleted = () => all.filter((tape) => !tapes().includes(tape)).sort();
  write("a.scenario.ts", scenarios({ ...varied, variants: { x: {}, renamed: {} } }, { name: "new name" }));
  await command("--prune", "a.scenario.ts", "--variant", "x");
  expect(deleted()).toEqual([]);

  write("a.scenario.ts", scenarios(varied, { name: "new name" }));
  expect((await command("--prune", "a.scenario.ts", "--variant", "x", "--trials", "1")).code).toBe(0);
  expect(deleted()).toEqual(["varied/z.1", "varied/z.2"]);
  expect((await command("--prune", "--variant", "x")).stdout).toContain(
    "since skipped/c.scenario.ts was not loaded: emptied/__tapes__/emptied",
  );
  expect(deleted()).toEqual(["varied/z.1", "varied/z.2"]);
  write(
    "skipped/c.scenario.ts",
    `${scenarios()} if (process.env.NIGHTLY) console.log("skipped");`.replace(
      "[]",
      '[{ name: "c", model: scriptedModel({ desk: ["Hi"] }) }]',
    ),
  );
  await command("--prune", "--variant", "x");
  expect(deleted()).toEqual(["emptied/1", "varied/z.1", "varied/z.2"]);

  write("a.scenario.ts", scenarios(varied, { name: "new name", id: "old name" }));
  const { code, stdout } = await command("--prune", "--shard", "1/2");
  expect([code, deleted()]).toEqual([0, ["emptied/1", "gone/1", "varied/z.1", "varied/z.2"]]);
  expect(stdout).toContain("they do not say what recorded them: __tapes__/released-00000000");

  write("b.scenario.ts", scenarios({ name: "old name" }));
  expect(await command("--prune")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('both have the id "old name"'),
  });
});
