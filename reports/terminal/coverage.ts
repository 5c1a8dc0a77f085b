import type { Coverage } from "../coverage/coverage.ts";
import { oneLine, plural } from "../text.ts";
import { paint } from "./text.ts";

const MOST_NAMED = 12;

/** The rows of a summary, as labels and their text: what was exercised, then what never was. */
export function coverageRows({ agents, transitions, neverCalled }: Coverage): [string, string][] {
  if (agents.length === 0) return [];
  const tools = agents.reduce((total, agent) => total + agent.tools.length, 0);
  const counts = [plural(agents.length, "agent"), plural(transitions.length, "transition")];
  if (tools > 0) counts.push(`${tools - neverCalled.length} of ${plural(tools, "tool")} called`);
  const rows: [string, string][] = [["Coverage", counts.join(", ")]];
  if (neverCalled.length === 0) return rows;
  const names = neverCalled.slice(0, MOST_NAMED).map(({ agent, tool }) => oneLine(`${agent}.${tool}`));
  const more = neverCalled.length > MOST_NAMED ? ` and ${neverCalled.length - MOST_NAMED} more` : "";
  return [...rows, ["", paint("dim", `Never called: ${names.join(", ")}${more}`)]];
}
