import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

/** A letter for each trial: it passes, fails a check, is an error, crashes, or breaks `always`. */
const floored = (cases) =>
  project({
    "a.scenario.ts": `
      import { agent, BenchError, scenario, script, scriptedModel } from "offbook";
      export default ${JSON.stringify(cases)}.map(([trials, minPassRate]) => scenario({
        name: trials, trials: trials.length, minPassRate: minPassRate ?? undefined,
        agent: agent({ name: "desk", instructions: "" }), caller: script(["Hi"]), model: scriptedModel({ desk: ["Hello"] }),
        always(_, { trial }) { if (trials[trial - 1] === "a") throw new Error("The rule broke."); },
        check(_, { trial }) {
          if (trials[trial - 1] === "e") throw new BenchError("The judge is down.");
          if (trials[trial - 1] === "c") void Promise.reject(new Error("Nobody handles this."));
          return trials[trial - 1] !== "f";
        },
      }));`,
  });

test("a floor excuses failed checks, but not `always`, a crash or a run that could not be judged", async () => {
  const late = `${"f".repeat(25)}pa`;
  const cases = [
    ["pppppppfff", 0.7, "pass", "7 of 10 passed, which meets its floor of 70%"],
    ["ppppppffff", 0.7, "fail", "6 of 10 passed, which misses its floor of 70%"],
    ["pppppppppe", 0.7, "error", "9 of 10 passed, but 1 broke `always`, crashed or could not be judged"],
    ["pc", 0.5, "fail", "1 of 2 passed, but 1 broke"],
    ["ee", 0, "error", "0 of 2 passed, but 2 broke"],
    [late, 0, "fail", "1 of 27 passed, but 1 broke"],
    ["pppppppppf", undefined, "fail", "FAIL  pppppppppf"],
  ];
  const { offbook, folder } = floored(cases);
  const { code, stdout } = await offbook(["run", "--in-process", "--report", "r.json", "--report", "r.xml"]);
  const read = (file) => readFileSync(join(folder, file), "utf8");
  expect(code).toBe(1);
  expect(JSON.parse(read("r.json")).cases.map(({ outcome }) => outcome)).toEqual(cases.map((each) => each[2]));
  for (const each of cases) expect(stdout).toContain(each[3]);
  // The trial that is shown is the one that decided, though many failed before it.
  for (const text of [stdout, read("r.xml")]) expect(text).toContain("The rule broke.");
});

test.for([
  ["fpfppppppp", [0, 0], 0],
  ["fpfpfppppp", [0, 0], 1],
  ["appppppppp", [1, 0], 1],
])("the shards of %s under a floor of 0.8 exit with %j, and their merge with %i", async ([trials, shards, merged]) => {
  const { offbook } = floored([[trials, 0.8]]);
  const results = await Promise.all(
    [1, 2].map((index) => offbook(["run", "--in-process", "--shard", `${index}/2`, "--db", `${index}.db`])),
  );
  expect(results.map(({ code }) => code)).toEqual(shards);
  expect((await offbook(["merge", "1.db", "2.db"])).code).toBe(merged);
});
