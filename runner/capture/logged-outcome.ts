import { outcomeOfResultText } from "../../engine/adapters/app/result-text.ts";
import { isTooDeep } from "../../engine/input/nesting.ts";
import type { Json } from "../../engine/trace/json.ts";
import type { RecordedCall } from "../../simulators/recording.ts";

/** How deep a scenario file holds a result. */
const RESULT_DEPTH_IN_SCENARIO = 8;

/** Where a log does not mark errors, a result is one if it is worded as one. */
export const hasFailed = ({ result, failed }: RecordedCall): boolean =>
  failed === true ||
  (result !== undefined &&
    (/^\W*error\b(?!"\s*:\s*(null|false|""))/i.test(result) || outcomeOfResultText(result, false).error !== undefined));

/** The value that the tool returned. Frameworks show a model any value but text as JSON, and LiveKit even text. */
export function loggedOutputOf({ result = "" }: RecordedCall): Json {
  let value: Json;
  try {
    value = JSON.parse(result);
  } catch {
    return result;
  }
  // A long id would lose digits as a number.
  const hasLongInteger = /\d{16}/.test(result.replace(/"(?:\\.|[^"\\])*"|\.\d+/g, ""));
  return hasLongInteger || isTooDeep(value, RESULT_DEPTH_IN_SCENARIO) ? result : value;
}

/** What a stand-in gives to play the call's result back. */
export function mockResultOf(call: RecordedCall): { output?: Json; error?: string; durationMs?: number } {
  const outcome = call.failed
    ? { error: call.result ?? "" }
    : { output: call.result ? loggedOutputOf(call) : undefined };
  return { ...outcome, durationMs: call.durationMs || undefined };
}

/** A built-in agent refuses arguments that are not JSON before any tool runs, and so do the frameworks. */
export const hasParsedArguments = ({ input }: RecordedCall): boolean => typeof input !== "string";
