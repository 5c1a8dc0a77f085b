import { type Coverage, describeCoverage } from "../coverage/coverage.ts";
import { toSingleLine } from "../text.ts";
import { colourText } from "./text.ts";

const MAX_UNCALLED_TOOLS_LISTED = 12;

/** The rows of a summary, as labels and their text: what was exercised, then what never was. */
export function coverageRows(coverage: Coverage): [string, string][] {
  const { agents, neverCalled } = coverage;
  if (agents.length === 0) return [];
  const rows: [string, string][] = [["Coverage", describeCoverage(coverage)]];
  if (neverCalled.length === 0) return rows;
  const names = neverCalled
    .slice(0, MAX_UNCALLED_TOOLS_LISTED)
    .map(({ agent, tool }) => toSingleLine(`${agent}.${tool}`));
  const more =
    neverCalled.length > MAX_UNCALLED_TOOLS_LISTED ? ` and ${neverCalled.length - MAX_UNCALLED_TOOLS_LISTED} more` : "";
  return [...rows, ["", colourText("dim", `Never called: ${names.join(", ")}${more}`)]];
}
