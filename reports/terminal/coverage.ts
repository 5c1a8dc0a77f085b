import type { Coverage } from "../coverage/coverage.ts";
import { countWithNoun, toSingleLine } from "../text.ts";
import { colourText } from "./text.ts";

const MAX_UNCALLED_TOOLS_LISTED = 12;

/** The rows of a summary, as labels and their text: what was exercised, then what never was. */
export function coverageRows({ agents, transitions, neverCalled }: Coverage): [string, string][] {
  if (agents.length === 0) return [];
  const tools = agents.reduce((total, agent) => total + agent.tools.length, 0);
  const counts = [countWithNoun(agents.length, "agent"), countWithNoun(transitions.length, "transition")];
  if (tools > 0) counts.push(`${tools - neverCalled.length} of ${countWithNoun(tools, "tool")} called`);
  const rows: [string, string][] = [["Coverage", counts.join(", ")]];
  if (neverCalled.length === 0) return rows;
  const names = neverCalled
    .slice(0, MAX_UNCALLED_TOOLS_LISTED)
    .map(({ agent, tool }) => toSingleLine(`${agent}.${tool}`));
  const more =
    neverCalled.length > MAX_UNCALLED_TOOLS_LISTED ? ` and ${neverCalled.length - MAX_UNCALLED_TOOLS_LISTED} more` : "";
  return [...rows, ["", colourText("dim", `Never called: ${names.join(", ")}${more}`)]];
}
