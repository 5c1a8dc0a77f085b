/** Tells which failed runs of a batch have one cause. A run's cause is that of its first failure, since effects come after. */
import type { StoredRunSummary } from "../engine/store/record.ts";
import type { Store } from "../engine/store/store.ts";
import type { Failure, FailureCode } from "../engine/trace/failure.ts";
import { failureContextOf, messageTemplateWordsOf, withoutQuotedText } from "../engine/trace/failure-traits.ts";
import { customScoresOf } from "./score-text.ts";
import { caseKey } from "./statistics/tally.ts";

export interface FailureCause {
  /** Counts from 1, in the order in which causes are first seen. */
  id: number;
  code: FailureCode;
  /** What sets it apart from other failures with its message. */
  circumstance?: string;
}

/** These have one message whatever was expected, so their values tell their causes apart. */
const DISTINGUISHING_FIELDS_BY_CODE: Partial<Record<FailureCode, ("expected" | "received")[]>> = {
  "expectation.stack": ["expected", "received"],
  "expectation.says": ["expected"],
  "expectation.saysExactly": ["expected"],
};

const MIN_MESSAGE_SIMILARITY = 0.7;
const MAX_MESSAGES_PER_STACK_FRAME = 100;

export class FailureCauseClassifier {
  readonly #store: Pick<Store, "events">;
  readonly #causesByKey = new Map<string, FailureCause>();
  /** So that the trials of a case that fail alike open one trace between them. */
  readonly #wordsByMessage = new Map<string, string[]>();
  readonly #wordsByFrame = new Map<string, string[][]>();

  constructor(store: Pick<Store, "events">) {
    this.#store = store;
  }

  identify(run: StoredRunSummary, failure: Failure): FailureCause {
    const { code = failure.code, circumstance } = failureContextOf(failure, () => this.#store.events(run.id)) ?? {};
    // `explore` has told its findings apart already, and by more than a report knows.
    const origin = run.summary.perturbed ? run.id : (circumstance ?? this.#originOf(failure, run));
    const key = JSON.stringify([code, origin]);
    const cause = this.#causesByKey.get(key) ?? { id: this.#causesByKey.size + 1, code: failure.code, circumstance };
    this.#causesByKey.set(key, cause);
    return cause;
  }

  #originOf(failure: Failure, run: StoredRunSummary): unknown[] {
    const { kind, code, rule, stack, message } = failure;
    const [firstLine = ""] = message.split("\n", 1);
    if (kind === "expectation") {
      const values = DISTINGUISHING_FIELDS_BY_CODE[code]?.map((side) => failure[side] ?? "") ?? [];
      return [firstLine, ...values].map((text) => messageTemplateWordsOf(text, []));
    }
    const scoreNames = customScoresOf(run.summary.scores).flatMap(({ name, pass }) =>
      pass === false && kind === "check" && firstLine.includes(name) ? name : [],
    );
    // The rest of such a message is a judge's or a scorer's reason, which differs in every run.
    if (scoreNames.length > 0) return [scoreNames.sort((a, b) => b.length - a.length)[0]];

    const key = `${caseKey(run)}\0${firstLine}`;
    const words =
      this.#wordsByMessage.get(key) ?? messageTemplateWordsOf(withoutQuotedText(firstLine), this.#store.events(run.id));
    this.#wordsByMessage.set(key, words);
    const frame = stack?.split("\n", 1)[0];
    return [rule, frame, frame === undefined ? words : this.#firstLike(words, frame)];
  }

  /** One statement's messages differ in values that the conversation lacks, or wholly, as a shared helper's do. */
  #firstLike(words: string[], frame: string): string[] {
    const known = this.#wordsByFrame.get(frame) ?? [];
    this.#wordsByFrame.set(frame, known);
    const found = known.find((other) => jaccardSimilarity(words, other) >= MIN_MESSAGE_SIMILARITY);
    if (!found && known.length < MAX_MESSAGES_PER_STACK_FRAME) known.push(words);
    return found ?? words;
  }
}

/** The Jaccard index. */
function jaccardSimilarity(words: readonly string[], others: readonly string[]): number {
  const shared = words.filter((word) => others.includes(word)).length;
  return shared / (words.length + others.length - shared);
}
