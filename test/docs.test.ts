import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "./support/project.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "scenarios/tau/README.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((file) => (file.endsWith(".md") ? [`docs/${file}`] : [])),
];
const read = (page) => readFileSync(join(ROOT, page), "utf8");

/** The blocks of one language, except those marked as fragments. */
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms"))].map(([, code]) => code);

/** A block's first line may name its file. Otherwise its contents say what kind of file it is. */
function filesOf(page) {
  const named = (code, fallback) => [/^(?:\/\/|#) file: (\S+)/.exec(code)?.[1] ?? fallback, code];
  const kindOf = (code) =>
    /from "(offbook\/)?vitest"/.test(code) ? ".test" : /^export default/m.test(code) ? ".scenario" : "";
  return Object.fromEntries([
    ...blocks(page, "ts").map((code, index) => named(code, `example-${index}${kindOf(code)}.ts`)),
    ...blocks(page, "yaml").map((code, index) => named(code, `example-${index}.scenario.yaml`)),
  ]);
}

/** A project that has Offbook installed, as built, beside everything that this one has. */
function consumer(files) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  };
  const made = project({
    ...files,
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  const modules = join(made.folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(ROOT, join(modules, "offbook"));
  for (const name of readdirSync(join(ROOT, "node_modules")))
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  const succeeds = (program, ...args) => {
    const { status, stdout, stderr } = spawnSync(join(modules, ".bin", program), args, {
      cwd: made.folder,
      encoding: "utf8",
    });
    expect(status, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  };
  return { ...made, succeeds };
}

test.for(PAGES.filter((page) => Object.keys(filesOf(page)).length > 0))(
  "the examples of %s type-check and run",
  async (page) => {
    const files = filesOf(page);
    const { offbook, succeeds } = consumer(files);
    const names = Object.keys(files);
    if (names.some((name) => name.endsWith(".ts"))) succeeds("tsc");
    if (names.some((name) => name.includes(".test."))) succeeds("vitest", "run");
    for (const name of names.filter((file) => /^example-\d+\.ts$/.test(file))) succeeds("jiti", name);
    if (names.some((name) => name.includes(".scenario."))) {
      const { code, stdout, stderr } = await offbook(["run"]);
      expect(code, stdout + stderr).toBe(0);
    }
  },
);

test("the queries of the docs run", async () => {
  const { offbook, query } = project();
  await offbook(["run", join(ROOT, "scenarios/examples/order.scenario.yaml")]);
  const queries = PAGES.flatMap((page) => blocks(page, "sql"));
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
