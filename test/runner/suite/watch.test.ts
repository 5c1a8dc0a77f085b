import { renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { provider, tapesIn } from "../../support/live.ts";
import { eventually, startOffbook } from "../../support/processes.ts";
import { project } from "../../support/project.ts";

/** A scenario file whose one run passes if `check` gives "ok". */
const scenario = (name, check, top = "", model = 'scriptedModel({ desk: ["Hello"] })') => `
  import fs from "node:fs";
  import { agent, liveModel, script, scriptedModel } from "offbook";
  ${top}
  export default {
    name: "${name}", agent: agent({ name: "desk", instructions: "" }), caller: script(["Hi"]), model: ${model},
    check: async () => (${check}) === "ok",
  };`;
const exporting = (value) => `export const value = "${value}";`;

function watching(files, args = []) {
  const made = project(files);
  const { child, ended } = startOffbook(made.folder, ["run", "--watch", ...args]);
  let [output, read] = ["", 0];
  child.stdout.on("data", (data) => {
    output += data;
  });
  /** What the next batch printed, and its verdicts. */
  async function next() {
    await eventually(() => output.includes("Watching for", read));
    const text = output.slice(read, output.indexOf("Watching for", read));
    read += text.length + 1;
    return {
      text,
      ran:
        text
          .match(/^(PASS|FAIL|ERROR) {2}\w+/gm)
          ?.join(", ")
          .replaceAll("  ", " ") ?? "",
    };
  }
  return { ...made, child, ended, next };
}

test("each change runs the scenarios that depend on it, and no others", async () => {
  const { write, folder, next, child, ended } = watching(
    {
      "src/shared.ts": exporting("ok"),
      "src/lazy.ts": exporting("ok"),
      "src/prompt.ts": 'import fs from "node:fs"; export const value = fs.readFileSync("prompt.md", "utf8");',
      "prompt.md": "ok",
      "a.scenario.ts": scenario("a", "value", 'import { value } from "./src/shared.ts";'),
      "b.scenario.ts": scenario(
        "b",
        '(await import("./src/lazy.ts")).value && value',
        'import { value } from "./src/prompt.ts";',
      ),
      "c.scenario.yaml": "name: c\nbasedOn: { file: ./a.scenario.ts, scenario: a }",
      "count.txt": "",
      "d.scenario.ts": scenario(
        "d",
        'fs.writeFileSync("count.txt", fs.readFileSync("count.txt") + "x") ?? process.env.MOOD ?? "ok"',
      ),
    },
    ["--report", "report.json"],
  );
  const saveByRename = (name, text) => () => {
    write(`${name}~`, text);
    renameSync(join(folder, `${name}~`), join(folder, name));
  };
  const steps = [
    [() => {}, "PASS a, PASS b, PASS c, PASS d"],
    [saveByRename("prompt.md", "bad"), "FAIL b"],
    [saveByRename("src/shared.ts", "export const = ;"), "", "2 scenario files will run again"],
    [saveByRename("src/shared.ts", exporting("ok")), "PASS a, PASS c", "Failing  1 case\n  b"],
    [saveByRename("src/lazy.ts", "process.kill(process.pid, 'SIGKILL');"), "ERROR b"],
    [() => rmSync(join(folder, "b.scenario.ts")), "", /b.scenario.ts\n\n$/],
    [saveByRename("new/e.scenario.ts", scenario("e", "value", 'import { value } from "../src/later.ts";')), ""],
    [saveByRename("src/later.ts", exporting("ok")), "PASS e"],
    [saveByRename("count.txt", ""), "PASS d"],
    [saveByRename(".env", "MOOD=bad"), "PASS a, PASS c, FAIL d, PASS e"],
    [saveByRename("offbook.config.json", '{ "paths": "new", "trials": 2 }'), "PASS e", /2 of 2 passed(?!.*Failing)/s],
  ];
  for (const [change, ran, says = ""] of steps) {
    change();
    expect(await next()).toEqual({ ran, text: expect.stringMatching(says) });
  }
  child.kill("SIGINT");
  expect((await ended).code).toBe(130);
}, 120_000);

test("a folder that is listed, a file that is opened and a copy that keeps its time are changes", async () => {
  const { write, folder, next } = watching({
    "prompts/ok": "",
    "value.txt": "ok",
    "a.scenario.ts": scenario("a", 'fs.readdirSync("prompts").join()'),
    "b.scenario.ts": scenario("b", 'fs.readFileSync(fs.openSync("value.txt"), "utf8")'),
  });
  const copy = (text) => {
    write("value.txt", text);
    utimesSync(join(folder, "value.txt"), 1000, 1000);
  };
  expect((await next()).ran).toBe("PASS a, PASS b");
  write("prompts/more", "");
  expect((await next()).ran).toBe("FAIL a");
  copy("no");
  expect((await next()).ran).toBe("FAIL b");
  copy("ok");
  expect((await next()).ran).toBe("PASS b");
});

test("a save during a run is run next, and a recording that the batch made is no change", async () => {
  let onRequest = () => write("value.ts", exporting("bad"));
  const { baseURL } = await provider(() => onRequest() ?? "Hello");
  const model = `liveModel({ baseURL: "${baseURL}", model: "stand-in" })`;
  const { write, folder, next } = watching(
    {
      "value.ts": exporting("ok"),
      "a.scenario.ts": scenario("a", "value", 'import { value } from "./value.ts";', model),
      "b.scenario.ts": scenario("b", '"ok"', "", model),
    },
    ["--record"],
  );
  expect((await next()).ran).toMatch(/PASS a/);
  onRequest = () => {};
  expect((await next()).ran).toBe("FAIL a");
  rmSync(
    tapesIn(folder).find((tape) => tape.includes("/b-")),
    { recursive: true },
  );
  expect(await next()).toEqual({ ran: "PASS b", text: expect.stringContaining("1 call recorded") });
  write("value.ts", exporting("ok"));
  expect((await next()).ran).toBe("PASS a");
}, 120_000);

test.for([[["--shard", "1/2"]], [["-t", "nothing"]]])("--watch with %j exits 2", async ([args]) => {
  expect((await watching({ "a.scenario.ts": scenario("a", '"ok"') }, args).ended).code).toBe(2);
});
