import { el } from "./dom.ts";

const PALETTE_SIZE = 12;
const colourIndexByAgent = new Map<string, number>();

/** Each time round the palette, the colours move nearer to that of the text, so that none repeats. */
export function paletteColour(index: number): string {
  const [hue, round] = [`var(--hue-${index % PALETTE_SIZE})`, Math.floor(index / PALETTE_SIZE)];
  return round > 0 ? `color-mix(in srgb, ${hue} ${100 / (round + 1)}%, var(--ink))` : hue;
}

/** Agents get colours in the order of first use, so that those in one view differ. */
export function agentColour(agent: string): string {
  if (!colourIndexByAgent.has(agent)) colourIndexByAgent.set(agent, colourIndexByAgent.size);
  return paletteColour(colourIndexByAgent.get(agent) ?? 0);
}

export const forgetAgentColours = (): void => colourIndexByAgent.clear();

/** A canvas knows nothing of CSS variables or themes. */
export function resolveCssColour(colour: string): string {
  const probe = document.body.appendChild(el("span"));
  probe.style.color = colour;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}
