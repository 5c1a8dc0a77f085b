import { stripVTControlCharacters } from "node:util";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { ReportSource } from "../overview.ts";
import { formatFailure } from "../terminal/failure.ts";

/** A failure as the terminal shows it, without the colours. Users' own escapes have been spelled out by then. */
export function plainTextFailure(run: StoredRunSummary, { store, command }: ReportSource): string {
  const { id, summary } = run;
  return stripVTControlCharacters(formatFailure(run, summary.failures, store.events(id), command("replay", id)));
}

const MARKUP_ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

export const escapeMarkup = (text: string): string =>
  text.replace(/[&<>"]/g, (mark) => MARKUP_ENTITIES[mark] as string);
