import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import { suite } from "../../runner/suite/suite.ts";
import { project } from "../../support/project.ts";

const PAGE_BYTES = 32_768;

async function stored() {
  const made = project(suite());
  await made.offbook(["run", "--in-process", "--trials", "60", "--db", "whole.db"]);
  const path = (name) => join(made.folder, name);
  return { ...made, path, bytes: () => readFileSync(path("whole.db")) };
}

const inATrace = (bytes) => {
  const at = bytes.lastIndexOf('"type":"tool_call"');
  return bytes.fill(0, at, at + 40);
};

test("each kind of damage is refused by the file's name, and the file is left as it was", async () => {
  const { bytes, write, path } = await stored();
  const damaged = {
    "half.db": bytes().subarray(0, bytes().length / 2),
    "header.db": bytes().subarray(0, 1000),
    "byte.db": bytes().subarray(0, 1),
    "page.db": bytes().fill(0xff, 4 * PAGE_BYTES, 5 * PAGE_BYTES),
    "value.db": inATrace(bytes()),
    "text.db": Buffer.from("Not a database. ".repeat(100)),
  };
  for (const [name, content] of Object.entries(damaged)) {
    write(name, content);
    for (const create of [true, false]) expect(() => new Store(path(name), { create })).toThrow(`${name} is damaged`);
    expect(readFileSync(path(name)).equals(content)).toBe(true);
  }

  // Damage that the check on opening did not see.
  using store = new Store(path("whole.db"), { create: false });
  new Database(path("whole.db")).exec("UPDATE runs SET summary = '{'; UPDATE traces SET events = '['").close();
  for (const read of [() => store.run(1), () => store.events(1), () => [...store.runs(1)], () => [...store.records(1)]])
    expect(read).toThrow(InputError);
});

test("every command that opens a database says so, and exits 2", async () => {
  const { offbook, bytes, write, path } = await stored();
  const content = inATrace(bytes());
  write("bad.db", content);
  const commands = ["run", "explore", "show", "replay", "report", "compare", "prune --keep 0", "merge whole.db"];
  const results = await Promise.all([
    ...commands.map((command) => offbook([...command.split(" "), "--db", "bad.db"])),
    offbook(["merge", "bad.db"]),
  ]);
  for (const result of results)
    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/^bad\.db is damaged.*move it away/) });
  expect(readFileSync(path("bad.db")).equals(content)).toBe(true);
});
