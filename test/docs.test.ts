import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { project, ROOT } from "./support/project.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "scenarios/tau/README.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((file) => (file.endsWith(".md") ? [`docs/${file}`] : [])),
];
const execute = promisify(execFile);
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const TUTORIAL = "docs/tutorial.md";

/** The blocks of a page in order, except those marked as fragments. The first line of one may name its file. */
const blocksOf = (page) =>
  [...read(page).matchAll(/^```([^\n]*)\n(.*?)^```$/gms)].map(([, language, code]) => ({
    language,
    code,
    file: /^(?:\/\/|#) file: (\S+)/.exec(code)?.[1],
  }));

/** Each page's examples are in a folder of their own. The contents of an unnamed one say what kind of file it is. */
const EXAMPLES = Object.fromEntries(
  PAGES.flatMap((page) =>
    blocksOf(page).flatMap(({ language, code, file }, index) => {
      if (language !== "ts" && language !== "yaml") return [];
      const isScenario = language === "yaml" || /^export default/m.test(code);
      const kind = /from "(offbook\/)?vitest"/.test(code) ? ".test" : isScenario ? ".scenario" : "";
      return [[join(basename(page, ".md"), file ?? `example-${index}${kind}.${language}`), code]];
    }),
  ),
);
const examplesNamed = (pattern) => Object.keys(EXAMPLES).filter((name) => pattern.test(name));

/** A project that has Offbook installed, as built, beside everything that this one has. */
function consumer(files, onFinished) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  };
  const manifests = { "package.json": '{ "type": "module" }', "tsconfig.json": JSON.stringify({ compilerOptions }) };
  const made = project({ ...files, ...manifests }, onFinished);
  const modules = join(made.folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(ROOT, join(modules, "offbook"));
  for (const name of readdirSync(join(ROOT, "node_modules")))
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  const succeeds = (program, ...args) =>
    execute(join(modules, ".bin", program), args, { cwd: made.folder }).catch(({ message, stdout }) => {
      throw new Error(message + stdout);
    });
  return { ...made, succeeds };
}

describe.concurrent("the examples", () => {
  let remove;
  let examples;
  beforeAll(() => {
    examples = consumer(EXAMPLES, (cleanUp) => {
      remove = cleanUp;
    });
  });
  afterAll(() => remove());

  test("type-check", () => examples.succeeds("tsc"));

  test("pass as tests", () => examples.succeeds("vitest", "run"));

  test("pass as scripts", async () => {
    const imports = examplesNamed(/example-\d+\.ts$/).map((name) => `await import("./${name}");`);
    examples.write("scripts.mjs", `${imports.join("\n")}\nconsole.log("All were run.");`);
    expect((await examples.succeeds("jiti", "scripts.mjs")).stdout).toContain("All were run.");
  });

  // Pages share the names of scenarios, so each is a suite of its own.
  const suites = new Set(examplesNamed(/\.scenario\./).map((name) => name.split(sep)[0]));
  suites.delete(basename(TUTORIAL, ".md"));
  test.for([...suites])("of %s pass as scenarios", async (folder) => {
    const { code, stdout, stderr } = await examples.offbook(["run", folder]);
    expect(code, stdout + stderr).toBe(0);
  });

  test("of a chat route give explore no finding, though the route hides a model's error", async () => {
    const args = ["explore", "apps/scenarios/chat-route.ts", "--runs", "30", "--workers", "1", "--db", "route.db"];
    const { code, stdout, stderr } = await examples.offbook(args);
    expect(code, stdout + stderr).toBe(0);
  });

  test("of the tutorial, followed in order, print what it shows", async ({ onTestFinished }) => {
    const { folder, write, offbook } = consumer({}, onTestFinished);
    let printed = "";
    for (const { language, code, file } of blocksOf(TUTORIAL)) {
      const lines = code.split("\n").filter(Boolean);
      if (language === "ts") write(file, code);
      if (language === "diff") {
        const side = (sign) => lines.flatMap((line) => (line.startsWith(sign) ? line.slice(1) : [])).join("\n");
        write(file, readFileSync(join(folder, file), "utf8").replace(side("-"), side("+")));
      }
      if (language === "text")
        for (const part of lines.flatMap((line) => line.split("…"))) expect(printed).toContain(part);
      if (language !== "sh") continue;
      printed = "";
      for (const line of lines) {
        const [, words, exitCode = 0] = /^npx offbook (.+?)(?: +# exits (\d))?$/.exec(line);
        const { code, stdout, stderr } = await offbook(words.split(" "));
        expect(code, `${line}\n${stdout}${stderr}`).toBe(Number(exitCode));
        printed += stdout;
      }
    }
    expect(readFileSync(join(folder, ".offbook/.gitignore"), "utf8")).toBe("*\n");
  });

  test("of npm start show the three uses in a screen", async () => {
    const database = join(examples.folder, "start.db");
    const { stdout } = await execute("npm", ["start", "--silent", "--", "--db", database], { cwd: ROOT });
    expect(stdout).toMatch(
      /^Baseline no change.* subagent .*\$0\.0855\n +handoff .*\$0\.188\n.*^one rule against all rules\n/ms,
    );
    expect(stdout).toMatch(/^ +pass +6 .* inconclusive/m);
    expect(stdout.split("\n").length).toBeLessThan(40);
  });
});

test("the README lists every page", () => {
  const table = read("README.md").split("## The manual")[1];
  expect(PAGES.filter((page) => page !== "README.md" && !table.includes(`(${page})`))).toEqual([]);
});

test("the queries of the docs run", async () => {
  const { offbook, query } = project();
  await offbook(["run", join(ROOT, "scenarios/examples/order.scenario.yaml")]);
  const queries = PAGES.flatMap(blocksOf).flatMap(({ language, code }) => (language === "sql" ? code : []));
  expect(queries.flatMap((sql) => query(sql)).length).toBeGreaterThan(0);
});

test.for(PAGES)("the links of %s lead somewhere", (page) => {
  const slugsOf = (target) =>
    [...read(target).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  const prose = read(page).replace(/^```.*?^```$/gms, "");
  const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, slug]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (slug && !slugsOf(target).includes(slug));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the command reference has every command and flag", async () => {
  const reference = read("docs/cli.md");
  for (const file of readdirSync(join(ROOT, "runner/cli/commands"))) {
    const { default: command } = await import(join(ROOT, "runner/cli/commands", file));
    const words = [`offbook ${command.name()}`, ...command.options.map(({ long }) => long)];
    expect(words.filter((word) => !reference.includes(`\`${word}`))).toEqual([]);
  }
});
