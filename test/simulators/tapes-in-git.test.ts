import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { agent, judge, run, scenario, script, simulatedCaller } from "offbook";
import { expect, test } from "vitest";
import { chat, provider, tapesIn } from "../support/live.ts";
import { project } from "../support/project.ts";

const RULING = JSON.stringify({ evidence: ["Caller: One"], reason: "It is so.", verdict: "pass" });
const RECORD = { tapes: "record" };

/** A repository of tapes, and a provider whose agents never give one answer twice. */
async function repository() {
  const server = await provider((body, index) =>
    /criterion/i.test(JSON.stringify(body)) ? RULING : `Answer ${index}.`,
  );
  const { folder: tapeDir } = project();
  const git = (command) =>
    execFileSync("git", `-c user.name=t -c user.email=t@example.org ${command}`.split(" "), {
      cwd: tapeDir,
      env: { PATH: process.env.PATH },
      encoding: "utf8",
      stdio: "pipe",
    });
  const play = ({ instructions = "Help.", last = "Two", first = "Kind", second = "Brief", trial }, options) =>
    run(
      chat(server.model, {
        agent: agent({ name: "a", instructions }),
        caller: script(["One", last]),
        check: judge({ criteria: [first, second], model: server.model }),
      }),
      { tapeDir, trial, ...options },
    );
  const commit = async (change, options = RECORD) => {
    const result = await play(change, options);
    git("add -A");
    git("commit -m recorded");
    return result;
  };
  git("init -b main");
  await commit({});
  return { server, tapeDir, git, play, commit };
}

test.for([
  ["a prompt and a criterion", { instructions: "Assist." }, RECORD, { first: "Warm" }, 1],
  ["two criteria", { second: "Short" }, RECORD, { first: "Warm" }, 0],
  ["a pruned prompt and a criterion", { instructions: "Assist." }, { ...RECORD, prune: true }, { first: "Warm" }, 1],
  ["a rerecording and a late turn", {}, { tapes: "rerecord" }, { last: "Three" }, 3],
  ["one new trial twice", { trial: 2 }, RECORD, { trial: 2 }, 0],
])("branches that record %s merge, and pay only for what is new", async ([, ours, options, theirs, newCalls]) => {
  const { server, git, play, commit } = await repository();
  git("checkout -b theirs");
  await commit(theirs);
  git("checkout main");
  await commit(ours, options);
  git("merge --no-edit theirs");
  const before = server.requests.length;
  const merged = await play({ ...ours, ...theirs }, RECORD);
  expect([merged.reason, server.requests.length - before]).toEqual([null, newCalls]);
  expect((await play({ ...ours, ...theirs }, { prune: true })).digest).toBe(merged.digest);
  expect((await play({ ...ours, ...theirs })).digest).toBe(merged.digest);
});

test("editing a criterion touches only the judge's files", async () => {
  const { git, commit } = await repository();
  await commit({ first: "Warm" }, { ...RECORD, prune: true });
  const judgeFile = expect.stringContaining("-judge-");
  expect(git("diff --name-only --no-renames HEAD~").trim().split("\n")).toEqual([judgeFile, judgeFile]);
});

test("both sides of a conflict are read, and not their ancestor", async () => {
  const { tapeDir, play } = await repository();
  const recorded = await play({});
  const path = tapesIn(tapeDir).find((each) => each.includes("-conversation-"));
  const rows = readFileSync(path, "utf8").trim().split("\n");
  const [ours, theirs] = [rows.slice(0, 4), rows.slice(4)];
  const ancestor = ours.map((row) => row.replace("Answer 0.", "Replaced."));
  const conflict = ["<<<<<<< HEAD", ...ours, "||||||| base", ...ancestor, "=======", ...theirs, ">>>>>>> theirs", ""];
  writeFileSync(path, conflict.join("\n"));
  expect(await play({})).toMatchObject({ verdict: "pass", digest: recorded.digest });
});

test("a renamed scenario keeps its tapes and its caller through its id, which a derived one does not inherit", async () => {
  const { model } = await provider((_, index) => (index < 2 ? `Answer ${index}.` : "###STOP###"));
  const { folder: tapeDir } = project();
  const old = chat(model, { name: "old", caller: simulatedCaller({ goal: "Get a refund.", model }) });
  const recorded = await run(old, { tapeDir, ...RECORD });
  expect((await run({ ...old, name: "new" }, { tapeDir })).failures[0].message).toContain("its old name as its id");
  const renamed = scenario({ ...old, name: "new", id: "old" });
  expect(await run(renamed, { tapeDir })).toMatchObject({ scenario: "new", verdict: "pass", digest: recorded.digest });
  expect((await run({ ...renamed, name: "other" }, { tapeDir })).verdict).toBe("error");
  const basedOn = { scenario: "new" };
  expect((await run({ ...renamed, name: "other", basedOn }, { tapeDir })).digest).toBe(recorded.digest);
});
