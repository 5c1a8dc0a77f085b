import { execFileSync } from "node:child_process";
import { publint } from "publint";
import { expect, test } from "vitest";
import { project, ROOT } from "./support/project.ts";

test("publint finds nothing wrong with the package", async () => {
  const { messages } = await publint({ pkgDir: ROOT, strict: true, level: "warning", pack: false });
  expect(messages).toEqual([]);
});

test("the package holds the build and the starters, and no tests or scenarios", () => {
  const [{ files }] = JSON.parse(
    execFileSync("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], {
      cwd: ROOT,
      encoding: "utf8",
      stdio: "pipe",
    }),
  );
  const folders = new Set(files.map(({ path }) => path.split("/")[0]));
  expect([...folders].sort()).toEqual(["CHANGELOG.md", "LICENSE", "README.md", "dist", "package.json", "runner"]);
});

test("the JSON Schema takes the scenarios that the reader takes, and refuses a misspelt key", async () => {
  const { z } = await import("zod");
  const schema = z.fromJSONSchema(JSON.parse((await project().offbook(["schema"])).stdout));
  const good = {
    name: "a",
    agent: "./desk.ts#desk",
    caller: ["Hi", { hangUp: true, atMs: 5 }],
    model: { latencyMs: 400, desk: [{ call: "look", input: { id: 1 } }, "Found."] },
    expect: { stack: ["desk"], calls: { name: "look", times: 1 }, says: [{ matches: "found" }] },
  };
  const bad = [
    { ...good, expcet: {} },
    { ...good, caller: [{ hangup: true }] },
    { ...good, expect: { says: { txet: "a" } } },
  ];
  expect([good, [good], ...bad].map((data) => schema.safeParse(data).success)).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});
