/** Where two runs part: the first word, call, result, error or transition of each that the other lacks. */
import type { TraceEvent } from "../../../engine/trace/events.ts";
import { inStartOrder, transcriptRowsOf } from "../../../engine/trace/rows.ts";
import { type ComparedAction, comparedActionsOf } from "./compared-actions.ts";

type Pair<Item> = [Item, Item];

/** The `seq` in each trace, which is unset for one that has nothing more. Gives nothing if the runs do not part. */
export function firstDifferenceOf(
  left: readonly TraceEvent[],
  right: readonly TraceEvent[],
): Pair<number | undefined> | undefined {
  const unmatched = unmatchedActions(comparedActionsOf(left, right), comparedActionsOf(right, left));
  if (unmatched.flat().length === 0) return undefined;
  return [seqOfEarliestAction(left, unmatched[0]), seqOfEarliestAction(right, unmatched[1])];
}

function seqOfEarliestAction(events: readonly TraceEvent[], actions: readonly ComparedAction[]): number | undefined {
  const seqs = new Set(actions.map(({ seq }) => seq));
  return inStartOrder(transcriptRowsOf(events)).find(({ seq }) => seqs.has(seq))?.seq;
}

/** Pairs off equal actions, each once all that ended before it began is paired. Gives what is left of each list. */
function unmatchedActions(left: readonly ComparedAction[], right: readonly ComparedAction[]): Pair<ComparedAction[]> {
  const sides = [left, right].map((actions) => ({
    pending: [...actions],
    differing: [] as ComparedAction[],
    limit: Infinity,
  }));
  const [ours, theirs] = sides as Pair<(typeof sides)[number]>;
  const nextPair = (): Pair<ComparedAction> | undefined =>
    closestPair(actionsReadyToPair(ours), actionsReadyToPair(theirs));
  for (let pair = nextPair(); pair; pair = nextPair()) {
    const inner = unmatchedActions(pair[0].parts, pair[1].parts);
    for (const [index, side] of sides.entries()) {
      const action = pair[index] as ComparedAction;
      side.pending.splice(side.pending.indexOf(action), 1);
      side.differing.push(...(inner[index] as ComparedAction[]));
      if (inner.flat().length > 0) side.limit = Math.min(side.limit, action.to);
    }
  }
  return [ours.differing.concat(ours.pending), theirs.differing.concat(theirs.pending)];
}

/** Those that follow neither another pending action nor `limit`, which is the end of the first to differ in its parts. */
function actionsReadyToPair({
  pending,
  limit,
}: {
  pending: readonly ComparedAction[];
  limit: number;
}): ComparedAction[] {
  const ready: ComparedAction[] = [];
  let firstEnd = limit;
  for (const action of pending) {
    if (action.from > firstEnd) break;
    ready.push(action);
    firstEnd = Math.min(firstEnd, action.to);
  }
  return ready;
}

/** Among parallel actions with one signature, such as sub-agents of one name, the two that are most alike. */
function closestPair(
  left: readonly ComparedAction[],
  right: readonly ComparedAction[],
): Pair<ComparedAction> | undefined {
  for (const keyOf of PAIRING_KEY_FUNCTIONS) {
    const byKey = new Map(right.toReversed().map((action) => [keyOf(action), action]));
    const action = left.find((each) => byKey.has(keyOf(each)));
    if (action) return [action, byKey.get(keyOf(action)) as ComparedAction];
  }
  return undefined;
}

const signatureWithParts = ({ signature, parts }: ComparedAction): string =>
  signature + parts.map(signatureWithParts).sort();

const PAIRING_KEY_FUNCTIONS: readonly ((action: ComparedAction) => string)[] = [
  (action) => action.brief + signatureWithParts(action),
  (action) => action.brief + action.signature,
  (action) => action.signature,
];
