/** Reads a tool's outcome from the text that the app showed its model. */
import { bugKindIfProgrammingError } from "../../host/tool-error.ts";
import type { ToolErrorKind, ToolOutcome } from "../../trace/events.ts";
import { type Json, parseTraceJson } from "../../trace/json.ts";

/** How apps tell a model of an error where the API has no mark for one: "Error: …", or JSON that opens with `error`. */
const ERROR_TEXT_PATTERN = /^"?(?:\w*(?:Error|Exception)|error|ERROR): |^\{\s*"error"\s*:\s*(?:"[^"]|\{|true)/;

/** How frameworks tell a model that its call failed. The group holds what the tool threw. */
const FRAMEWORK_FAILURE_PATTERNS: readonly [RegExp, ToolErrorKind?][] = [
  // The AI SDK, LangChain, Mastra and OpenAI Agents, for arguments that they refused.
  [/^Invalid input for tool \S+: /, "invalid-input"],
  [/^(?:Error: ){0,2}(?:Error invoking tool '|Received tool input did not match expected schema)/, "invalid-input"],
  [/^Tool (?:input )?validation failed\b/, "invalid-input"],
  [/^An error occurred while parsing tool arguments\./, "invalid-input"],
  [/^An error occurred while running the tool\. .* Invalid JSON input for tool/, "invalid-input"],
  // Mastra, for a result that the tool's own output schema refuses.
  [/^Tool output validation failed\b/, "bug"],
  // The AI SDK, LangChain, Mastra and OpenAI Agents, for a call that was not approved.
  [
    /^(?:Tool (?:call )?execution (?:denied|was not approved)\.$|User rejected the tool call |Tool call was not approved )/,
  ],
  // LangChain and LangGraph, OpenAI Agents, and MCP servers in Python, for a tool that threw.
  [/^(?:Error: )?(.*)\n Please fix your mistakes\.$/s],
  [/^An error occurred while running the tool\.(?: Please try again\.(?: Error: (.*))?)?$/s],
  [/^Error (?:executing|calling) tool \S+: (.*)/s],
];

/** The usual programming errors of V8 and CPython, for a framework that shows a message without its error's name. */
const BUG_MESSAGE_PATTERN = new RegExp(
  `^(?:${[
    /Cannot (?:read|set) properties of (?:undefined|null) \(/,
    /Cannot destructure property '.*' of '/,
    /Cannot access '[\w$]+' before initialization$/,
    /Assignment to constant variable\.$/,
    /[\w$.?()[\]]+ is not (?:a function|a constructor|iterable|defined)$/,
    /'\w+' object (?:has no attribute '|is not (?:subscriptable|callable|iterable)$)/,
    /name '\w+' is not defined$/,
    /unsupported operand type\(s\) for /,
    /(?:list|tuple|string) index out of range$/,
    /(?:float )?division by zero$/,
  ]
    .map(({ source }) => source)
    .join("|")})`,
);

function kindOfThrownText(text: string): ToolErrorKind | undefined {
  // Python's `repr` of an error is `Name('message')`.
  const named = text.replace(/^Error: /, "").replace(/^(\w+)\(["']/, "$1: ");
  return bugKindIfProgrammingError(named) ?? (BUG_MESSAGE_PATTERN.test(named) ? "bug" : undefined);
}

function outcomeOfFailureText(text: string): ToolOutcome | undefined {
  for (const [pattern, kind] of FRAMEWORK_FAILURE_PATTERNS) {
    const match = pattern.exec(text);
    if (match) return { error: text, errorKind: kind ?? kindOfThrownText(match[1] ?? "") };
  }
  return undefined;
}

function parsedOrText(text: string): Json {
  try {
    return parseTraceJson(text);
  } catch {
    return text;
  }
}

/** For what a tool is known to have returned. Mastra returns its validation errors, as `{ error: true, message }`. */
export function outcomeOfReturnedText(text: string): ToolOutcome {
  const output = parsedOrText(text);
  const { error, message } = Object(output);
  return (error === true && typeof message === "string" && outcomeOfFailureText(message)) || { output };
}

/** `failed` is set where the API has a mark for an error. */
export function outcomeOfResultText(text: string, failed: boolean | undefined): ToolOutcome {
  const returned = outcomeOfReturnedText(text);
  const failure = returned.error === undefined ? outcomeOfFailureText(text) : returned;
  if (failure) return failure;
  const { error } = Object(returned.output);
  const errorKind = kindOfThrownText(typeof error === "string" ? error : text);
  return failed || errorKind || ERROR_TEXT_PATTERN.test(text) ? { error: text, errorKind } : returned;
}
