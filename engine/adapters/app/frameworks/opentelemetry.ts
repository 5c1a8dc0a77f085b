/** The `invoke_agent` and `execute_tool` spans of OpenTelemetry's conventions for generative AI. */
import { wrapMethod } from "../../../world/replace.ts";
import type { RequestOrigin } from "./origin.ts";
import { originStorage, readStoredOrigin, type StoredOrigin } from "./origin-storage.ts";
import { appCallOf } from "./tool-run.ts";

/** Where `@opentelemetry/api` keeps what the app has registered, and where a context keeps its span. */
const OTEL_API_GLOBAL_KEY = Symbol.for("opentelemetry.js.api.1");
const SPAN_KEY = Symbol.for("OpenTelemetry Context Key SPAN");

type Attributes = Record<string, string | undefined>;

/** A span that is not sampled has neither. */
interface Span {
  attributes?: Attributes;
  events?: { name: string; attributes?: Attributes }[];
}

interface Context {
  getValue(key: symbol): Span | undefined;
}

interface RegisteredApi {
  context?: { active(): Context };
  trace?: { getTracer(name: string): object };
}

/** A span knows only its parent's id. */
const startContextsBySpan = new WeakMap<Span, { parent?: Span; stored?: StoredOrigin }>();
const hookedTracerPrototypes = new WeakSet<object>();

const registeredApi = (): RegisteredApi | undefined => Reflect.get(globalThis, OTEL_API_GLOBAL_KEY);
const activeSpan = (): Span | undefined => registeredApi()?.context?.active().getValue(SPAN_KEY);
const isOperation = (name: string, span: Span): boolean => span.attributes?.["gen_ai.operation.name"] === name;

const toolOf = ({ attributes = {} }: Span): { name?: string; callId?: string } => ({
  name: attributes["gen_ai.tool.name"],
  callId: attributes["gen_ai.tool.call.id"],
});

/** A span need not hold its tool's result, so only an exception is taken from it. */
function reportException(span: Span): void {
  const exception = span.events?.findLast(({ name }) => name === "exception")?.attributes;
  const call = exception && isOperation("execute_tool", span) ? appCallOf(toolOf(span)) : undefined;
  if (!call?.isRunning || call.isWatched) return;
  const error = new Error(exception?.["exception.message"]);
  const name = exception?.["exception.type"] ?? error.name;
  call.noteThrown(Object.assign(error, { name, stack: exception?.["exception.stacktrace"] }));
}

export function hookOpenTelemetry(): void {
  const tracer = registeredApi()?.trace?.getTracer("offbook");
  const prototype = tracer && Object.getPrototypeOf(tracer);
  if (!prototype?.startSpan || hookedTracerPrototypes.has(prototype)) return;
  hookedTracerPrototypes.add(prototype);
  wrapMethod(prototype, "startSpan", (_tracer, [, , context], proceed) => {
    const span = proceed() as Span;
    const parent = context ? (context as Context).getValue(SPAN_KEY) : activeSpan();
    if (span === parent || !span.attributes) return span;
    startContextsBySpan.set(span, { parent, stored: originStorage.getStore() });
    wrapMethod(span, "end", (_span, _args, end) => {
      reportException(span);
      return end();
    });
    return span;
  });
}

/** Where the hook of a framework also knows the request, whichever began later is believed. */
export function readSpanOrigin(): RequestOrigin | undefined {
  const stored = originStorage.getStore();
  let origin: RequestOrigin | undefined;
  for (let span = activeSpan(); span; span = startContextsBySpan.get(span)?.parent) {
    const storedAtStart = startContextsBySpan.get(span)?.stored;
    if (storedAtStart?.within !== stored?.within) break;
    const names = storedAtStart === stored ? {} : readStoredOrigin();
    if (isOperation("execute_tool", span)) return { ...names, ...origin, within: { key: span, tool: toolOf(span) } };
    const agent = isOperation("invoke_agent", span) ? span.attributes?.["gen_ai.agent.name"] : undefined;
    if (agent) origin ??= { agent: names?.agent ?? agent, within: stored?.within };
  }
  return origin;
}
