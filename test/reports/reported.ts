import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { project, ROOT } from "../support/project.ts";

export const SHOWCASE = join(ROOT, "test/reports/html/showcase.scenario.ts");

/** A project whose one file exports `scenarios`, in which `chat` makes a scenario of one turn. */
export function suite(scenarios = "[]", onFinished = undefined) {
  const scratch = project(
    {
      "suite.scenario.ts": `import assert from "node:assert";
      import { agent, BenchError, call, judge, scenario, script, scriptedModel, simulatedCaller, tool } from "offbook";
      const chat = (name, rest) => scenario({
        name,
        agent: agent({ name: "desk", instructions: "Help." }),
        caller: script(["Hello"]),
        model: scriptedModel({ desk: ["Hi"] }, { latencyMs: 100 }),
        ...rest,
      });
      export default ${scenarios};`,
    },
    onFinished,
  );
  const path = (name) => join(scratch.folder, name);
  return { ...scratch, path, read: (name) => readFileSync(path(name), "utf8") };
}

export const reports = (...files) => files.flatMap((file) => ["--report", file]);

/**
 * One batch and its HTML report, for all the tests of a file. `source` is the path of a scenario file, or scenarios as
 * for `suite`. Gives the project, with the report's `file` and, once the tests start, what the command `printed`.
 */
export function sharedReport(source, ...flags) {
  const isPath = isAbsolute(source);
  const scratch = suite(isPath ? "[]" : source, afterAll);
  const shared = { ...scratch, file: scratch.path("report.html"), printed: "" };
  beforeAll(async () => {
    const target = isPath ? source : "suite.scenario.ts";
    const { stdout, stderr } = await scratch.offbook([
      "run",
      target,
      "--in-process",
      ...flags,
      ...reports(shared.file),
    ]);
    expect(existsSync(shared.file), stdout + stderr).toBe(true);
    shared.printed = stdout;
  });
  return shared;
}
