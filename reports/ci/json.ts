import { batchHeadline } from "../headlines.ts";
import type { Overview, ReportSource } from "../overview.ts";
import { customScoresOf } from "../score-text.ts";

const JSON_REPORT_VERSION = 1;

/** The overview, then every run on a line of its own, so that no batch is too large to write. */
export function* jsonReport(overview: Overview, { store }: ReportSource): Generator<string> {
  const { batch, summary, missingRuns, variants, cases, compared, objection } = overview;
  const { id, startedAt, options, label, gitCommit } = batch;
  const { outcome } = batchHeadline(overview);
  const figures = { summary, variants, ...compared };
  const head = {
    version: JSON_REPORT_VERSION,
    batch: { id, startedAt, options, label, gitCommit },
    outcome,
    missingRuns,
    skipped: options.skipped ?? [],
    objection,
    ...figures,
  };
  yield JSON.stringify(head, null, 2).replace(/\n\}$/, "");
  yield* streamJsonArrayField("cases", cases, ({ samples: _, ...rest }) => rest);
  yield* streamJsonArrayField("runs", store.runs(id), ({ summary, batch: _, ...run }) => ({
    ...run,
    failures: summary.failures,
    scores: customScoresOf(summary.scores),
  }));
  yield "\n}\n";
}

function* streamJsonArrayField<Item>(
  key: string,
  items: Iterable<Item>,
  shape: (item: Item) => object,
): Generator<string> {
  yield `,\n  "${key}": [`;
  let separator = "";
  for (const item of items) {
    yield `${separator}\n    ${JSON.stringify(shape(item))}`;
    separator = ",";
  }
  yield "\n  ]";
}
