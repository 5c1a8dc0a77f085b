import { execFile } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { needs } from "../support/needs.ts";
import { CLI } from "../support/project.ts";
import { suite } from "./reported.ts";

test("a run that fails on a terminal gives the command that opens its report, and a path in it stays text", async (context) => {
  needs(context, "Linux, for script and xdg-open", process.platform === "linux");
  const { offbook, folder, write, path, read } = suite(`[chat("good"), chat("bad", { check: () => false })]`);
  write("bin/offbook", `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"`);
  write("bin/browser", `#!/bin/sh\nprintf '%s\\n' "$@" > "${path("opened")}"`);
  for (const program of ["bin/offbook", "bin/browser"]) chmodSync(path(program), 0o755);
  const DB = "-it's $(touch ran); `touch ran` &/runs.db";
  // With no desktop, xdg-open starts the program that BROWSER names.
  const env = { PATH: `${path("bin")}:${process.env.PATH}`, BROWSER: "browser", XDG_CURRENT_DESKTOP: "X-Generic", DB };
  const onTerminal = (command) =>
    promisify(execFile)("script", ["-qc", command, "/dev/null"], { cwd: folder, env }).then(({ stdout }) => stdout);

  const printed = await onTerminal('offbook run --in-process --db "./$DB"');
  expect(await onTerminal('offbook run --in-process --db "./$DB" -t good')).toMatch(/Stored(?![\s\S]*--open)/);
  await promisify(execFile)("sh", ["-c", /offbook report --open.*/.exec(printed)[0]], { cwd: folder, env });
  const report = DB.replace("runs.db", "report.html");
  await expect.poll(() => read("opened"), { timeout: 60_000 }).toBe(`${path(report)}\n`);
  expect(read(report)).toContain("1 of 2 scenarios did not pass");
  expect(existsSync(path("ran"))).toBe(false);

  const refused = await offbook(["report", "--open", "--format", "html", "--out", "report.bat"], env);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("--open needs an HTML report") });
});
