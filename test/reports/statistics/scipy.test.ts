import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { randomStream } from "../../../engine/world/random.ts";
import { holmAdjustedPValues } from "../../../reports/statistics/holm.ts";
import { signFlipInterval, signFlipPValue } from "../../../reports/statistics/sign-flip.ts";
import { wilsonInterval } from "../../../reports/statistics/wilson.ts";
import { needs } from "../../support/needs.ts";

const PRELUDE = `
import json, sys, numpy as np
from scipy import stats
def p(d, resamples=np.inf):
    return stats.permutation_test((np.array(d, float),), np.mean, permutation_type="samples",
                                  n_resamples=resamples, batch=20000, rng=1).pvalue
`;

/** Has Python work out `expression` for each case, which it calls `c`. */
function scipy(context, expression, cases) {
  const python = needs(context, "Python with SciPy: set SCIPY_PYTHON", process.env.SCIPY_PYTHON);
  const program = `${PRELUDE}\nprint(json.dumps([${expression} for c in json.load(sys.stdin)]))`;
  return JSON.parse(execFileSync(python, ["-c", program], { input: JSON.stringify(cases), encoding: "utf8" }));
}

function skewed(size, shift) {
  const random = randomStream(`case of ${size}`);
  return Array.from({ length: size }, () => shift + Math.log(random() / random()) + random() ** 4);
}

test("exact p-values are SciPy's", (context) => {
  const cases = [
    [1, 1, 1, 1, 1],
    [1, 1, 1, 1, 1, 1],
    [0, 0, 0, 0, 0, 0],
    [-1, -1, -1, 0, 0, 1, -1, -1, -1, -1],
    [0.25, -0.5, 0.75, 0.25, 0, 0.5, 0.25, -0.25, 1],
    [0.1, 0.2, -0.3, 0.4, 0.7, -0.1, 0.3, 0.6],
    [3e-7, 1e-7, -2e-7, 9e-7, 4e-7, 5e-7, 6e-7],
    ...[2, 7, 12, 17].map((size) => skewed(size, 0.5)),
  ];
  const expected = scipy(context, "p(c)", cases);
  expect(cases.map(signFlipPValue)).toEqual(expected.map((p) => expect.closeTo(p, 12)));
});

test("sampled p-values are SciPy's, within sampling error", (context) => {
  const cases = [skewed(21, 0.5), skewed(50, -0.6), skewed(100, 0.1)];
  const expected = scipy(context, "p(c, 50000)", cases);
  cases.forEach((differences, index) => {
    const p = expected[index];
    const standardError = Math.sqrt(p * (2 - p) * (1 / 20_000 + 1 / 50_000));
    expect(Math.abs(signFlipPValue(differences) - p)).toBeLessThan(4 * standardError);
  });
});

test("the interval ends just where SciPy's test begins to reject", (context) => {
  const cases = [6, 9, 14].flatMap((size) => {
    const differences = skewed(size, 1);
    const [low, high] = signFlipInterval(differences);
    return [low - 1e-7, low + 1e-7, high - 1e-7, high + 1e-7].map((mean) => differences.map((value) => value - mean));
  });
  const rejected = scipy(context, "bool(p(c) <= 0.05)", cases);
  expect(rejected).toEqual([6, 9, 14].flatMap(() => [true, false, false, true]));
});

test("over many scenarios the interval is SciPy's t interval", (context) => {
  const differences = skewed(200, 1);
  const [[low, high]] = scipy(context, "list(stats.ttest_1samp(c, 0).confidence_interval())", [differences]);
  expect(signFlipInterval(differences)).toEqual([expect.closeTo(low, 1.7), expect.closeTo(high, 1.7)]);
});

test("Wilson intervals are SciPy's", (context) => {
  const cases = [0, 1, 3, 6].map((passes) => [passes, 6]).concat([[84, 200]], [[34, 40]], [[1, 1]], [[999, 1000]]);
  const expected = scipy(context, 'list(stats.binomtest(*c).proportion_ci(method="wilson"))', cases);
  expect(cases.map(([passes, runs]) => wilsonInterval(passes / runs, runs))).toEqual(
    expected.map((ends) => ends.map((end) => expect.closeTo(end, 12))),
  );
});

test("Holm's correction, which SciPy lacks, steps down and never lets a larger p-value overtake", () => {
  expect(holmAdjustedPValues([0.04, 0.01, 0.03, 0.6])).toEqual(
    [0.09, 0.04, 0.09, 0.6].map((p) => expect.closeTo(p, 12)),
  );
  expect(holmAdjustedPValues([0.7, 0.8])).toEqual([1, 1]);
});
