import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import { readProjectFile } from "../../../engine/input/project-file.ts";
import { writeNewFiles } from "../../capture/write-new.ts";
import { findScenarioFiles } from "../../load/find.ts";
import { isLivekitEntryFile } from "../../load/livekit-entry.ts";
import { CONFIG_FILE } from "../../run/config.ts";
import { formatHelpExamples } from "../options.ts";
import {
  FRAMEWORKS,
  type Framework,
  frameworkInUse,
  livekitAppStarterFilesOf,
  missingPackagesOf,
  starterFilesOf,
} from "../starters.ts";

export default new Command("init")
  .description("write a small agent, a scenario for it and a config; nothing is overwritten")
  .addOption(new Option("--framework <name>", "by default the one in package.json").choices(FRAMEWORKS))
  .addHelpText("after", formatHelpExamples("offbook init && offbook run"))
  .action(({ framework: given }: { framework?: Framework }) => {
    const { dependencies, devDependencies } = readProjectFile("package.json", JSON.parse) ?? {};
    const installed = Object.keys({ ...dependencies, ...devDependencies });
    const framework = given ?? frameworkInUse(installed);
    const [entryFile, ...otherEntryFiles] = framework === "livekit" ? findLivekitEntryFiles() : [];
    // The scenario fits only this agent, so the two are written together or not at all.
    writeFilesIfNoneExist(entryFile ? livekitAppStarterFilesOf(entryFile) : starterFilesOf(framework, installed));
    if (entryFile)
      console.log(
        `         It runs ${entryFile}${otherEntryFiles.length > 0 ? `, the first of ${otherEntryFiles.length + 1} entry files` : ""}.`,
      );
    writeFilesIfNoneExist({ [CONFIG_FILE]: '{\n  "paths": ["scenarios"]\n}\n' });
    const missingPackages = missingPackagesOf(framework, installed);
    const add = existsSync("pnpm-lock.yaml") ? "pnpm add" : "npm install";
    const install = missingPackages.length > 0 ? `${add} ${missingPackages.join(" ")} && ` : "";
    console.log(`\nNext: ${install}npx offbook run`);
  });

/** Sources come before what was built from them. */
function findLivekitEntryFiles(): string[] {
  const isBuilt = (file: string): number => Number(/^(?:dist|build|out)[\\/]/.test(file));
  return findScenarioFiles(["."])
    .others.filter(isLivekitEntryFile)
    .sort((a, b) => isBuilt(a) - isBuilt(b));
}

function writeFilesIfNoneExist(files: Record<string, string>): void {
  const paths = Object.keys(files);
  const taken = paths.find((path) => existsSync(path));
  if (!taken) writeNewFiles(new Map(Object.entries(files)));
  for (const path of paths) {
    if (!taken) console.log(`Wrote    ${path}`);
    else console.log(path === taken ? `Kept     ${path}` : `Skipped  ${path}, since ${taken} is there`);
  }
}
