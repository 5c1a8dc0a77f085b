import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../support/project.ts";

test("a value of the wrong type is a compile error, and nothing else is", () => {
  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", "test/types"], { cwd: ROOT, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});

test("a strict project can emit declarations for what it makes with the built package", () => {
  const compilerOptions = { strict: true, module: "nodenext", types: ["node"], declaration: true, skipLibCheck: true };
  const { folder } = project({
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "exported.ts": readFileSync(join(ROOT, "test/types/exported.ts")),
  });
  // A copy, since through a link the compiler could name any file of the package by its path.
  for (const name of ["dist", "package.json"]) {
    cpSync(join(ROOT, name), join(folder, "node_modules/offbook", name), { recursive: true });
  }
  for (const name of ["zod", "@standard-schema", "@types"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  const { status, stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), { cwd: folder, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
