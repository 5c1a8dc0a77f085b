/** Tells a tool's bug from its refusal, by the error that it throws. */

import type { ToolErrorKind } from "../trace/events.ts";
import { Cancelled } from "../world/cancellation.ts";

/** An error whose kind is known where it is thrown. Its `cause`, if it has one, is what the tool itself threw. */
export class ClassifiedToolError extends Error {
  readonly kind: ToolErrorKind | undefined;

  constructor(kind: ToolErrorKind | undefined, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

/** An injected fault that struck after the tool had done its work and returned `output`. */
export class LostResultError extends ClassifiedToolError {
  readonly output: unknown;

  constructor(message: string, output: unknown) {
    super("injected", message);
    this.output = output;
  }
}

/** By name, since an error may come from another realm, and a subclass with a name of its own is deliberate. */
const PROGRAMMING_ERROR_NAME_PATTERN = /^(Type|Reference|Range|Syntax|Eval|URI)Error$|AssertionError$/;

/** `fetch` reports a network failure as a `TypeError` that has no code and no class of its own. */
const NETWORK_FAILURE_MESSAGES = ["fetch failed", "terminated", "Failed to fetch"];

const IMPORT_ERROR_CODES = ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ERR_PACKAGE_PATH_NOT_EXPORTED"];

function isProgrammingError(error: unknown): boolean {
  if (typeof error !== "object" || error === null) return false;
  const { name, message, code } = error as NodeJS.ErrnoException;
  if (name === "TypeError" && NETWORK_FAILURE_MESSAGES.includes(message)) return false;
  // The errors of Jest's matchers, and of Vitest's custom ones, are named "Error".
  const isMatcherError = "matcherResult" in error || error.constructor?.name === "JestExtendError";
  return isMatcherError || IMPORT_ERROR_CODES.includes(code as string) || PROGRAMMING_ERROR_NAME_PATTERN.test(name);
}

/** Undefined for a refusal. */
export function errorKindOf(error: unknown): ToolErrorKind | undefined {
  if (error instanceof ClassifiedToolError) return error.kind;
  if (error instanceof Cancelled) return "cancelled";
  return isProgrammingError(error) ? "bug" : undefined;
}

/** Those of Python, Ruby, Java and .NET. `KeyError` and `ValueError` are left out, since tools refuse with them. */
const NON_JS_BUG_ERROR_PATTERN =
  /^(Attribute|Name|UnboundLocal|Index|ZeroDivision|Recursion|Import|ModuleNotFound|NoMethod)Error$|^Null(Pointer|Reference)Exception$/;

/** The kind of an error that another process reports as text, such as "TypeError: x is not a function". */
export function bugKindIfProgrammingError(text: string): ToolErrorKind | undefined {
  const [, name, message] = /^(?:\w+\.)*(\w+)(?: \[\w+\])?: (.*)/s.exec(text) ?? [];
  if (name === undefined) return undefined;
  return NON_JS_BUG_ERROR_PATTERN.test(name) || isProgrammingError({ name, message }) ? "bug" : undefined;
}
