/** The HTML report: one file that holds its data, its code and its styles, and may load nothing else. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { packageFilePath } from "../../engine/input/package-file.ts";
import type { Overview, ReportSource } from "../overview.ts";
import { toScriptSafeJson } from "./budget.ts";
import { DATA_ELEMENT_ID } from "./data.ts";
import { pageDataOf } from "./page-data.ts";
import type { PatternEstimator } from "./pattern-sample.ts";

/** `npm run build` bundles these from the sources in page/. */
const readBundledAsset = (name: string): string => readFileSync(packageFilePath(`dist/page/${name}`), "utf8");
const cspHash = (text: string): string => `'sha256-${hash("sha256", text, "base64")}'`;

export function* htmlReport(
  overview: Overview,
  source: ReportSource,
  estimatePatterns: PatternEstimator,
): Generator<string> {
  const [script, style] = [readBundledAsset("main.js"), readBundledAsset("main.css")];
  const policy = [
    "default-src 'none'",
    `script-src ${cspHash(script)}`,
    `style-src ${cspHash(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Offbook: batch ${overview.batch.id}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body>
<noscript>This report needs JavaScript. It makes no requests.</noscript>
<script type="application/json" id="${DATA_ELEMENT_ID}">${toScriptSafeJson(pageDataOf(overview, source, estimatePatterns))}</script>
<script>${script}</script>
</body>
</html>
`;
}
