/** A failure's identity. Baselines store it, so a change to what it is made of makes accepted findings new. */
import { hash } from "node:crypto";
import type { CombinedCheck } from "../../engine/scoring/always/schema.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { failureContextOf, messageTemplateWordsOf, withoutQuotedText } from "../../engine/trace/failure-traits.ts";
import { modelCallsOf } from "../../engine/trace/model-calls.ts";
import { withoutSharedIdSuffixes } from "../../engine/trace/shared-id.ts";
import { toolCallsOf } from "../../engine/trace/views.ts";
import { openTasksAfter } from "../../simulators/faults/task-exit-attempt.ts";
import { StackFrameSourceReader, withoutCommentsOrFormatting } from "./frame-source.ts";

export interface IdentifiedFailure {
  /** The same for one cause under any seed, in any scenario and on any machine. */
  signature: string;
  failure: Failure;
  /** What sets it apart from other failures with its message. */
  circumstance?: string;
}

const SIGNATURE_LENGTH = 12;

export class FailureSignatureBuilder {
  readonly #sources = new StackFrameSourceReader();
  readonly #functions: LabelledAlwaysCheck[];

  constructor(always?: CombinedCheck) {
    this.#functions = always?.items
      ? labelledAlwaysChecksOf(always)
      : [{ labels: [undefined], source: String(always) }];
  }

  identify(failure: Failure, events: readonly TraceEvent[]): IdentifiedFailure {
    const { code = failure.code, circumstance } = failureContextOf(failure, () => events) ?? {};
    const parts = [code, circumstance ?? this.#originOf(failure, events)];
    return { signature: hash("sha256", JSON.stringify(parts)).slice(0, SIGNATURE_LENGTH), failure, circumstance };
  }

  #originOf(failure: Failure, events: readonly TraceEvent[]): unknown[] {
    const { kind, code, stack, seq = -1, rule } = failure;
    if (rule !== undefined && !failure.message.startsWith(`In ${rule}: `)) return [rule];
    if (code === "stuck.task") return identityOfOpenTask(events.slice(0, seq < 0 ? undefined : seq));
    const check = kind === "always" ? this.#functions.find(({ labels }) => labels.includes(rule)) : undefined;
    const event = events[seq];
    const [firstLine = ""] = (code === "agent.error" && stack && event?.type === "error" ? event : failure).message
      .replace(`In ${rule}: `, "")
      .split("\n", 1);
    const tool = code === "agent.tool-bug" && event?.type === "tool_result" ? toolNameOf(event.id, events) : undefined;
    const message = firstLine.replace(/^The tool .*? is broken\. (\w*Error: )?/, "");
    // Functions that one factory made differ only by their places in the list.
    const isTwin = this.#functions.some((other) => other !== check && other.source === check?.source);
    const owner = [tool, isTwin ? rule : undefined];
    // The second frame tells apart those who share a helper. A tool's name does that already.
    const frames = stack?.split("\n").slice(0, tool ? 1 : 2) ?? [];
    const sources = frames.flatMap((frame) => this.#sources.read(frame) ?? []);
    if (sources.length === 0) {
      // Nothing else tells whose work a crash in a library was.
      if (kind === "crash") owner.push(toolCallsOf(events).at(-1)?.name);
      const mayQuoteRun = kind !== "invariant" && kind !== "stuck";
      return [
        owner,
        check ? withoutCommentsOrFormatting(check.source) : rule,
        messageTemplateWordsOf(message, mayQuoteRun ? events : []),
      ];
    }

    const statements = sources.map(({ statement }) => statement);
    const isLiteral = sources.some(({ fileText }) => [..."\"'`"].some((q) => fileText.includes(q + message + q)));
    // A message that is written out whole tells apart the rows of a table. One from a template varies by run.
    if (isLiteral && !statements.some((statement) => statement.includes("${"))) return [owner, statements, message];
    // One call into a library can fail in many ways.
    const mayBeLibraryError = !tool && kind !== "always" && !/throw|reject\(|assert/.test(statements[0] as string);
    return [owner, statements, mayBeLibraryError && messageTemplateWordsOf(withoutQuotedText(message), events)];
  }
}

/** Tasks may share a name, and which of them gets a suffix depends on the order in which a run meets them. */
function identityOfOpenTask(events: readonly TraceEvent[]): string[] {
  const task = openTasksAfter(events).at(-1) ?? "";
  const { tools = [] } = modelCallsOf(events).find(({ agent }) => agent === task) ?? {};
  return [withoutSharedIdSuffixes(task), ...tools.toSorted()];
}

/** A function of `always`, and what a failure's `rule` may call it. */
type LabelledAlwaysCheck = { labels: (string | undefined)[]; source: string };

function labelledAlwaysChecksOf({ items = [] }: CombinedCheck): LabelledAlwaysCheck[] {
  return items
    .filter((item): item is CombinedCheck => typeof item === "function")
    .flatMap((check, index) =>
      check.items
        ? labelledAlwaysChecksOf(check)
        : { labels: [check.name, `function ${index + 1}`], source: String(check) },
    );
}

const toolNameOf = (id: number, events: readonly TraceEvent[]): string | undefined =>
  toolCallsOf(events).find((call) => call.id === id)?.name;
