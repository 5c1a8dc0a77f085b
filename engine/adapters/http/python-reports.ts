/** Reads the header that `python/sitecustomize.py` adds to a request of the Python OpenAI Agents SDK. */
import { z } from "zod";
import { bugKindIfProgrammingError, ClassifiedToolError } from "../../host/tool-error.ts";
import type { RequestOrigin } from "../app/frameworks/origin.ts";
import type { StackInference } from "../app/stack-inference.ts";

const REPORT_HEADER = "x-offbook-report";
/** What the SDK raises for arguments that it refuses. */
const INVALID_INPUT_PATTERN = /^ModelBehaviorError: Invalid JSON input/;

const reportSchema = z.object({
  /** Those that the request is made in, the innermost first. */
  spans: z.array(z.object({ id: z.number(), type: z.enum(["agent", "function", "guardrail"]), name: z.string() })),
  /** The latest that tools have raised, in the order of their ids. */
  toolErrors: z.array(z.object({ id: z.number(), callId: z.string(), text: z.string() })),
});
type PythonReport = z.output<typeof reportSchema>;

export class PythonReportReader {
  readonly #inference: StackInference;
  #lastToolErrorId = 0;

  constructor(inference: StackInference) {
    this.#inference = inference;
  }

  /** Removes the header, so that no provider gets it. */
  take(headers: Headers): RequestOrigin {
    const report = reportSchema.safeParse(JSON.parse(headers.get(REPORT_HEADER) ?? "null")).data;
    headers.delete(REPORT_HEADER);
    if (!report) return {};
    for (const { id, callId, text } of report.toolErrors) {
      if (id <= this.#lastToolErrorId) continue;
      this.#lastToolErrorId = id;
      const kind = INVALID_INPUT_PATTERN.test(text) ? "invalid-input" : bugKindIfProgrammingError(text);
      // The call still ends when a request holds its result, since which request reports it first is a race.
      this.#inference.calls
        .find(({ facts }) => facts.callId === callId)
        ?.notePostponed(new ClassifiedToolError(kind, text));
    }
    return originOf(report.spans);
  }
}

function originOf(spans: PythonReport["spans"]): RequestOrigin {
  const [innermost] = spans;
  if (!innermost) return {};
  const agent = innermost.type === "agent" ? innermost.name : undefined;
  const work = spans.find(({ type }) => type !== "agent");
  if (!work) return { agent, within: null };
  const owner = spans.slice(spans.indexOf(work)).find(({ type }) => type === "agent")?.name;
  return { agent, within: { key: work.id, tool: work.type === "function" ? { name: work.name } : undefined, owner } };
}
