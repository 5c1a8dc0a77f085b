import { el } from "./dom.ts";

const HUES = 8;
const agents = new Map<string, number>();

export const hue = (index: number): string => `var(--hue-${index % HUES})`;

/** Agents get colours in the order of first use, so that those in one view differ. */
export function agentColour(agent: string): string {
  if (!agents.has(agent)) agents.set(agent, agents.size);
  return hue(agents.get(agent) ?? 0);
}

export const forgetAgentColours = (): void => agents.clear();

/** A canvas knows nothing of CSS variables or themes. */
export function resolve(colour: string): string {
  const probe = document.body.appendChild(el("span"));
  probe.style.color = colour;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}
