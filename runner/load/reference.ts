/** Code, as a data file or the command line names it: `./file.ts#export`. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { FileSkippedError } from "../run/skip.ts";
import { isModuleFile } from "./find.ts";
import { isLivekitEntryFile } from "./livekit-entry.ts";
import { describeLoadError } from "./load-error.ts";
import { importModule } from "./modules/import-module.ts";

export function parseCodeReference(reference: string): { file: string; name: string } {
  const [file = "", name = "default"] = reference.split(/#(?=[^#/]*$)/);
  return { file: file.replaceAll("\\", "/"), name };
}

/** The value that `reference` names. A LiveKit app's entry file stands for `livekitApp()` of it. */
export async function resolveCodeReference(reference: string, folder = "."): Promise<unknown> {
  const { file, name } = parseCodeReference(reference);
  const path = resolve(folder, file);
  if (!isModuleFile(path) || !existsSync(path)) {
    const from = folder === "." ? "" : ", from the scenario's folder";
    throw new InputError(`There is no module at ${file}. Code is named as ./file.ts#export${from}.`);
  }
  if (name === "default" && isLivekitEntryFile(path)) return (await import("../entries/livekit.ts")).livekitApp(path);
  const module = await importModule(path).catch((error: unknown) => {
    throw error instanceof FileSkippedError ? error : new InputError(describeLoadError(error, file));
  });
  const value = module[name] ?? Object(module.default)[name];
  if (value !== undefined) return value;
  throw new InputError(`${file} has no export named ${name}. ${didYouMeanHint(name, Object.keys(module))}`);
}
