/** Counts tokens as OpenAI's chat API bills them. The framing is fitted to real bills: see docs/benchmarks.md. */
import { createRequire } from "node:module";
import type { ModelResponse, ToolSpec } from "../../engine/host/model.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import { createCachedThreadReducer, type Message, type Thread } from "../../engine/trace/thread.ts";
import { createMemo } from "./memo.ts";

const TOKENS_PER_MESSAGE = 4;
const REPLY_PRIMER_TOKENS = 3;
const TOOLS_HEADING_TOKENS = 5;
/** Parallel calls travel inside a wrapping call, which costs more than a single one's framing. */
const PROMPT_OVERHEAD_TOKENS = { oneCall: 5, parallelCalls: 23 };
const OUTPUT_OVERHEAD_TOKENS = { end: 1, perCall: 7, parallelCalls: 16 };

type Encoding = "o200k_base" | "cl100k_base";
type Tokenizer = typeof import("gpt-tokenizer/encoding/o200k_base");
type FunctionCallingModule = typeof import("gpt-tokenizer/functionCalling");
type ResponseToolCalls = NonNullable<ModelResponse["calls"]>;

const require = createRequire(import.meta.url);
/** Text that spells a special token is only text. */
const ENCODE_OPTIONS = { disallowedSpecial: new Set<string>() };
/** No token of either encoding spans a line break that any other character than these follows. */
const LINE_START_PATTERN = /(?<=\n)(?=[^\p{White_Space}/])/u;

export class TokenCounter {
  readonly #encoding: Encoding;
  readonly #memo = createMemo<number>();
  readonly #lineMemo = createMemo<number>();
  readonly #threads = createCachedThreadReducer<{ tokens: number; last?: Message }>(
    { tokens: 0 },
    ({ tokens, last }, message) => ({
      tokens: tokens + this.#message(message, last),
      last: message,
    }),
  );

  constructor(encoding: Encoding) {
    this.#encoding = encoding;
  }

  text(text: string): number {
    if (text === "") return 0;
    return this.#memo(text, () => {
      const { countTokens }: Tokenizer = require(`#vendor/${this.#encoding}`);
      // A count enters the digest, which must not depend on a secret's value.
      const lines = currentSecrets().blank(text).split(LINE_START_PATTERN);
      // Instructions that change, as with the time, keep most of their lines. The key is a copy, since a slice would keep all of `text` alive.
      return lines.reduce((sum, line) => sum + this.#lineMemo(` ${line}`, () => countTokens(line, ENCODE_OPTIONS)), 0);
    });
  }

  /** `declarations` is from `formatToolDeclarations`. */
  tools(declarations: string): number {
    return declarations === "" ? 0 : TOOLS_HEADING_TOKENS + this.text(declarations);
  }

  instructions(text: string): number {
    return REPLY_PRIMER_TOKENS + (text === "" ? 0 : TOKENS_PER_MESSAGE + this.text(text));
  }

  thread(thread: Thread): number {
    return this.#threads(thread).tokens;
  }

  output({ text = "", calls = [] }: ModelResponse): number {
    const { end, perCall, parallelCalls } = OUTPUT_OVERHEAD_TOKENS;
    const framing = calls.length === 0 ? end : perCall * calls.length + (calls.length > 1 ? parallelCalls : 0);
    return framing + this.text(text) + this.#calls(calls);
  }

  #message(message: Message, previous: Message | undefined): number {
    const words = this.text(message.text);
    if (message.role === "user") return TOKENS_PER_MESSAGE + words;
    if (message.role === "tool") return TOKENS_PER_MESSAGE + this.text(message.name) + words;
    // History keeps speech and the calls that came with it apart. A provider gets them as one message.
    const opening = previous?.role === "assistant" ? 0 : TOKENS_PER_MESSAGE;
    const { calls = [] } = message;
    if (calls.length === 0) return opening + words;
    return (
      opening +
      words +
      this.#calls(calls) +
      (calls.length > 1 ? PROMPT_OVERHEAD_TOKENS.parallelCalls : PROMPT_OVERHEAD_TOKENS.oneCall)
    );
  }

  #calls(calls: ResponseToolCalls): number {
    return calls.reduce((sum, { name, input }) => sum + this.text(name) + this.text(jsonValueToText(input)), 0);
  }
}

const TOKEN_COUNTERS_BY_ENCODING = { o200k: new TokenCounter("o200k_base"), cl100k: new TokenCounter("cl100k_base") };

/** The encoding of OpenAI's current models stands in for other makers' too. */
export function tokenCounterForModel(model: string): TokenCounter {
  return /(^|\/)gpt-(3\.?5|4($|-))/.test(model) ? TOKEN_COUNTERS_BY_ENCODING.cl100k : TOKEN_COUNTERS_BY_ENCODING.o200k;
}

const toolDeclarationsCache = new WeakMap<readonly ToolSpec[], string>();

/** The tools as a model reads them. */
export function formatToolDeclarations(specs: readonly ToolSpec[]): string {
  if (specs.length === 0) return "";
  let text = toolDeclarationsCache.get(specs);
  if (text === undefined) {
    const { formatFunctionDefinitions }: FunctionCallingModule = require("#vendor/function-calling");
    text = formatFunctionDefinitions(
      specs.map((spec) => ({ name: spec.name, description: spec.description, parameters: spec.parameters() as never })),
    );
    toolDeclarationsCache.set(specs, text);
  }
  return text;
}
