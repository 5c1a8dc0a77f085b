import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commonJsExportsFinder } from "../../../engine/world/commonjs-files.ts";

test("a CommonJS file is found whether it loaded before the first search or after it", () => {
  const folder = mkdtempSync(join(tmpdir(), "offbook-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const load = (name) => {
    writeFileSync(join(folder, name), `module.exports = "${name}";`);
    createRequire(import.meta.url)(join(folder, name));
  };
  const find = commonJsExportsFinder(/\.wanted\.cjs$/);
  load("early.wanted.cjs");
  expect(find()).toEqual(["early.wanted.cjs"]);
  load("other.cjs");
  load("late.wanted.cjs");
  expect(find()).toEqual(["early.wanted.cjs", "late.wanted.cjs"]);
});
