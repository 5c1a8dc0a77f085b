/** What `chat` and `import` both write: a conversation that happened, as a scenario in YAML. */
import { dirname, relative, resolve, sep } from "node:path";
import { Document, visit } from "yaml";
import { ANY_AGENT } from "../../engine/host/model.ts";
import { InputError } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { Json } from "../../engine/trace/json.ts";
import type { RecordedResponse } from "../../simulators/recording.ts";
import { MAX_FILE_BYTES } from "../load/data-file.ts";
import { parseCodeReference } from "../load/reference.ts";

export type ScenarioData = Readonly<Record<string, Json | undefined>>;

const SCENARIO_FILE_SUFFIX = ".scenario.yaml";

/** `path` under a name that `offbook run` will find. */
export function withScenarioSuffix(path: string): string {
  return /\.scenario\.ya?ml$/.test(path) ? path : path.replace(/(\.scenario)?(\.ya?ml)?$/, SCENARIO_FILE_SUFFIX);
}

export const withoutScenarioSuffix = (path: string): string => path.replace(/\.scenario\.ya?ml$/, "");

/** A `./file.ts#export` that was given on the command line, as the scenario in `file` must write it. */
export function relativeCodeReference(file: string, reference: string): string {
  const { file: module, name } = parseCodeReference(reference);
  return `${pathFromScenarioFile(file, module)}#${name}`;
}

export function pathFromScenarioFile(file: string, target: string): string {
  const path = relative(dirname(file), resolve(target)).replaceAll(sep, "/");
  return `${path.startsWith("../") ? "" : "./"}${path}`;
}

/** The `model` of a scenario that gives these responses again. */
export function modelScriptsByAgent(responses: readonly RecordedResponse[]): Json {
  const agents = new Set(responses.map(({ agent }) => agent));
  const scriptOf = (agent?: string): Json => responses.filter((each) => each.agent === agent).map(responseToScriptStep);
  return Object.fromEntries([...agents].map((agent) => [agent ?? ANY_AGENT, scriptOf(agent)]));
}

function responseToScriptStep({ text, calls, error, latencyMs }: RecordedResponse): Json {
  if (error !== undefined) return { error };
  const steps = calls.map(({ name, input }) => ({
    call: name,
    input: JSON.stringify(input) === "{}" ? undefined : input,
  }));
  const parts = text ? [text, ...steps] : steps;
  if (latencyMs) return [...parts, { latencyMs }];
  return parts.length > 1 ? parts : (parts[0] ?? "");
}

function toYaml(data: Json): string {
  const document = new Document(currentSecrets().blank(data), { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Unquoted, the loader would take these for a comment and for a merge key.
      if (/^\/\/ |^<<$/.test(String(scalar.value))) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** Spreads `scenarios` over `file`, `file-2` and so on, so that each is small enough to be run. */
export function splitIntoYamlFiles(file: string, scenarios: readonly ScenarioData[]): Map<string, string> {
  const texts = [""];
  let bytes = 0;
  for (const scenario of scenarios) {
    const text = toYaml(scenarios.length === 1 ? scenario : [scenario]);
    const size = Buffer.byteLength(text);
    if (size > MAX_FILE_BYTES) {
      throw new InputError(`"${scenario.name}" is too long: a scenario file holds up to ${MAX_FILE_BYTES / 1e6} MB.`);
    }
    if (bytes + size > MAX_FILE_BYTES) {
      texts.push("");
      bytes = 0;
    }
    texts[texts.length - 1] += text;
    bytes += size;
  }
  return new Map(
    texts.map((text, index) => [
      index ? `${withoutScenarioSuffix(file)}-${index + 1}${SCENARIO_FILE_SUFFIX}` : file,
      text,
    ]),
  );
}
