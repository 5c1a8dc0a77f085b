/** What Google refuses in a Gemini request. */
import type { ApiRequest } from "../api.ts";
import { checkName, checkRange, checkUniqueToolNames, refuseField } from "../request-rules.ts";
import { type GeminiBody, isModelContent, turnsOf } from "./body.ts";

/** The documented roles are "user" and "model". Some models accept the others. */
const ROLES = ["user", "model", "function", "tool", "assistant", "system", "developer"];
const FUNCTION_NAME_PATTERN = /^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$/;

type Turns = ReturnType<typeof turnsOf>;

export function checkGeminiRules(body: GeminiBody, request: ApiRequest): void {
  if (body.contents.length === 0) refuseField(["contents"], "It must hold at least one message.");
  for (const [index, content] of body.contents.entries()) {
    if (content.role && !ROLES.includes(content.role))
      refuseField(["contents", index, "role"], 'It must be "user" or "model".');
    if (content.parts.length === 0 && !isModelContent(content))
      refuseField(["contents", index, "parts"], "It must not be empty.");
  }
  const turns = turnsOf(body.contents);
  checkCallsHaveResults(turns, Boolean(body.cachedContent));
  if (request.model.startsWith("gemini-3")) checkThoughtSignatures(turns);
  checkTools(body, request);
  checkRange(["generationConfig", "temperature"], body.generationConfig?.temperature, 0, 2);
  checkRange(["generationConfig", "topP"], body.generationConfig?.topP, 0, 1);
}

/** Gemini goes by counts, since calls need no ids. Only a turn that has results is checked. */
function checkCallsHaveResults(turns: Turns, hasCachedHistory: boolean): void {
  let [calls, results, resultsAt] = [0, 0, 0];
  const checkCounts = (): void => {
    if (results === 0 || results === calls) return;
    const problem = `The model's turn before it has ${calls} functionCall parts, so it must have as many functionResponse parts, not ${results}.`;
    refuseField(["contents", resultsAt, "parts"], problem);
  };
  for (const turn of hasCachedHistory ? turns.slice(Math.max(turns.findIndex(isModelContent), 0)) : turns) {
    if (isModelContent(turn)) {
      checkCounts();
      [calls, results] = [turn.parts.filter(({ functionCall }) => functionCall).length, 0];
      continue;
    }
    if (results === 0) resultsAt = turn.index;
    results += turn.parts.filter(({ functionResponse }) => functionResponse).length;
  }
  if (!hasCachedHistory || turns.some(isModelContent)) checkCounts();
}

/** Since the user last spoke, the first call of each answer must come back with its signature. */
function checkThoughtSignatures(turns: Turns): void {
  const spokeAt = turns.findLastIndex(
    (turn) => !isModelContent(turn) && turn.parts.some(({ functionResponse }) => !functionResponse),
  );
  for (const { parts, index } of turns.slice(spokeAt + 1)) {
    const first = parts.find(({ functionCall }) => functionCall);
    if (first && !first.thoughtSignature) {
      refuseField(
        ["contents", index, "parts"],
        "The first functionCall has no thoughtSignature. Send the model's parts back as they came.",
      );
    }
  }
}

function checkTools({ tools, toolConfig, cachedContent }: GeminiBody, request: ApiRequest): void {
  for (const [index, { functionDeclarations }] of tools.entries()) {
    for (const [at, { name, parameters, parametersJsonSchema }] of functionDeclarations.entries()) {
      const path = ["tools", index, "functionDeclarations", at];
      checkName([...path, "name"], name, FUNCTION_NAME_PATTERN);
      if (parameters && parametersJsonSchema)
        refuseField(path, "It must not have both parameters and parametersJsonSchema.");
      if (parameters?.$schema)
        refuseField(
          [...path, "parameters", "$schema"],
          "There is no such key. Give a JSON Schema as parametersJsonSchema.",
        );
      const { type } = parameters ?? parametersJsonSchema ?? {};
      if (typeof type === "string" && type.toLowerCase() !== "object") {
        refuseField(
          [...path, parameters ? "parameters" : "parametersJsonSchema"],
          "The root of the schema must be an object.",
        );
      }
    }
  }
  const names = request.tools.map(({ name }) => name);
  checkUniqueToolNames(names);
  const unknown = toolConfig?.functionCallingConfig?.allowedFunctionNames.find((name) => !names.includes(name));
  if (unknown !== undefined && !cachedContent) {
    refuseField(
      ["toolConfig", "functionCallingConfig", "allowedFunctionNames"],
      `It names ${JSON.stringify(unknown)}, which is not among the request's tools.`,
    );
  }
}
