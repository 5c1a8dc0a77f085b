/** Where two runs part: the first word, call, result, error or transition of each that the other lacks. */
import type { TraceEvent } from "../../../engine/trace/events.ts";
import { inStartOrder, transcriptRowsOf } from "../../../engine/trace/rows.ts";
import { type Act, actsOf } from "./acts.ts";

type Pair<Item> = [Item, Item];

/** The `seq` in each trace, which is unset for one that has nothing more. Gives nothing if the runs do not part. */
export function partingOf(
  left: readonly TraceEvent[],
  right: readonly TraceEvent[],
): Pair<number | undefined> | undefined {
  const unmatched = unmatchedActs(actsOf(left, right), actsOf(right, left));
  if (unmatched.flat().length === 0) return undefined;
  return [firstToBegin(left, unmatched[0]), firstToBegin(right, unmatched[1])];
}

function firstToBegin(events: readonly TraceEvent[], acts: readonly Act[]): number | undefined {
  const seqs = new Set(acts.map(({ seq }) => seq));
  return inStartOrder(transcriptRowsOf(events)).find(({ seq }) => seqs.has(seq))?.seq;
}

/** Pairs off equal acts, each once all that ended before it began is paired. Gives what is left of each list. */
function unmatchedActs(left: readonly Act[], right: readonly Act[]): Pair<Act[]> {
  const sides = [left, right].map((acts) => ({ pending: [...acts], differing: [] as Act[], limit: Infinity }));
  const [ours, theirs] = sides as Pair<(typeof sides)[number]>;
  const nextPair = (): Pair<Act> | undefined => closestPair(readyActs(ours), readyActs(theirs));
  for (let pair = nextPair(); pair; pair = nextPair()) {
    const inner = unmatchedActs(pair[0].parts, pair[1].parts);
    for (const [index, side] of sides.entries()) {
      const act = pair[index] as Act;
      side.pending.splice(side.pending.indexOf(act), 1);
      side.differing.push(...(inner[index] as Act[]));
      if (inner.flat().length > 0) side.limit = Math.min(side.limit, act.to);
    }
  }
  return [ours.differing.concat(ours.pending), theirs.differing.concat(theirs.pending)];
}

/** Those that follow neither another pending act nor `limit`, which is the end of the first to differ in its parts. */
function readyActs({ pending, limit }: { pending: readonly Act[]; limit: number }): Act[] {
  const ready: Act[] = [];
  let firstEnd = limit;
  for (const act of pending) {
    if (act.from > firstEnd) break;
    ready.push(act);
    firstEnd = Math.min(firstEnd, act.to);
  }
  return ready;
}

/** Among parallel acts with one signature, such as sub-agents of one name, the two that are most alike. */
function closestPair(left: readonly Act[], right: readonly Act[]): Pair<Act> | undefined {
  for (const keyOf of PAIRING_KEYS) {
    const byKey = new Map(right.toReversed().map((act) => [keyOf(act), act]));
    const act = left.find((each) => byKey.has(keyOf(each)));
    if (act) return [act, byKey.get(keyOf(act)) as Act];
  }
  return undefined;
}

const signatureWithParts = ({ signature, parts }: Act): string => signature + parts.map(signatureWithParts).sort();

const PAIRING_KEYS: readonly ((act: Act) => string)[] = [
  (act) => act.brief + signatureWithParts(act),
  (act) => act.brief + act.signature,
  (act) => act.signature,
];
