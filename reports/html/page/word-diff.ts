import { type Change, diffWordsWithSpace } from "diff";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";

/** How much unchanged text stays on each side of a change. */
const CONTEXT_CHARS = 120;
/** The time of a diff grows with the square of this. Texts that differ by more words are shown whole. */
const MAX_EDITS = 1500;

interface DiffSegment {
  before: string;
  after: string;
}

export const wordDiffLegend = (left: PageRun, right: PageRun): HTMLElement =>
  el("p", "word-diff", el("del", {}, `only in run ${left.id}`), " ", el("ins", {}, `only in run ${right.id}`));

export function wordDiffView(before: string, after: string): HTMLElement {
  const changes = diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS });
  const stretches = changes ? mergeChangesAcrossSpaces(changes) : [{ before, after }];
  const views = stretches.map(({ before, after }, index) =>
    before === after
      ? unchangedView(before, index > 0, index < stretches.length - 1)
      : [before && el("del", {}, before), after && el("ins", {}, after)],
  );
  return el("pre", "word-diff", views);
}

/** A reworded phrase reads as one change, not as one for each word between the spaces that it kept. */
function mergeChangesAcrossSpaces(changes: readonly Change[]): DiffSegment[] {
  const stretches: DiffSegment[] = [];
  let open: DiffSegment | undefined;
  for (const [index, { added, removed, value }] of changes.entries()) {
    const isBetweenChanges = open && index < changes.length - 1 && value === " ";
    if (added || removed || isBetweenChanges) {
      if (!open) {
        open = { before: "", after: "" };
        stretches.push(open);
      }
      if (!added) open.before += value;
      if (!removed) open.after += value;
    } else {
      open = undefined;
      stretches.push({ before: value, after: value });
    }
  }
  return stretches;
}

function unchangedView(text: string, followsChange: boolean, precedesChange: boolean): DomChild {
  if (text.length <= 3 * CONTEXT_CHARS) return text;
  const [head, tail] = [text.slice(0, CONTEXT_CHARS), text.slice(-CONTEXT_CHARS)];
  return [followsChange && head, el("span", "muted", " […] "), precedesChange && tail];
}
