/** The voice figures of each variant. */
import { VOICE_MEASURE_NAMES } from "../../../engine/scoring/measures.ts";
import { formatMetricValue, VOICE_MEASURE_LABELS } from "../../compare/figures.ts";
import { latencyAgainstCutInsFigure } from "./charts.ts";
import { type DomChild, el } from "./dom.ts";
import { tableCard, tableRow, titledSection } from "./parts.ts";
import { hasVariants, pageData } from "./report-data.ts";

export function voiceSection(): DomChild {
  const rows = pageData.variants.flatMap(({ name, summary: { voice } }) => {
    if (!voice) return [];
    const cells = VOICE_MEASURE_NAMES.map((of) => (voice[of] === null ? "–" : formatMetricValue(of, voice[of])));
    return tableRow(hasVariants ? name : "all", ...cells);
  });
  if (rows.length === 0) return undefined;
  const titles = [hasVariants ? "Variant" : "Runs", ...VOICE_MEASURE_NAMES.map((of) => VOICE_MEASURE_LABELS[of])];
  return titledSection(
    "Voice",
    "Means over the scenarios that have a voice. Lower is better. Cut-ins and early ends are shares of the caller's spoken turns.",
    tableCard(
      "figures",
      titles.map((title) => title.charAt(0).toUpperCase() + title.slice(1)),
      el("tbody", {}, rows),
    ),
    latencyAgainstCutInsFigure(),
  );
}
