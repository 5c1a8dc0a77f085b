import { expect, test } from "vitest";
import { openReport, readJunit } from "./browser.ts";
import { reports, suite } from "./reported.ts";

const MARKUP = `</script><!--<img src=x onerror=alert(1)>]]></pre> a|b "q" &amp; \`c\` [l](http://x.invalid) @team $& `;
const RAW = `${MARKUP}\u001b[31m\u0000\u202e\uffff\n# end`;
const SPELT = `${MARKUP}\\u001b[31m\\u0000\\u202e`;

test("markup and escapes, in names and in transcripts, stay text in every format", async (context) => {
  const { offbook, path, read } = suite(`((text) => chat(text, {
    agent: agent({ name: text, instructions: text, tools: { look: tool({ description: "", run: () => text }) } }),
    caller: script([text]),
    model: scriptedModel({ [text]: [[call("look", { text }), call(text)], text] }, { latencyMs: 100 }),
    expect: { calls: { name: text, error: true } },
    variants: { [text]: {}, other: {} },
    check: () => { throw new Error(text); },
  }))(${JSON.stringify(RAW)})`);
  const files = ["r.html", "r.xml", "r.md", "r.json", "r.otlp.json"];
  const env = { FORCE_COLOR: "1", OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
  expect((await offbook(["run", "--in-process", ...reports(...files)], env)).code).toBe(1);
  for (const file of files) expect(read(file), file).not.toContain("\u001b");

  const page = await openReport(context, path("r.html"));
  expect(await page.textContent("article h3")).toContain(SPELT);
  expect(await page.locator("img").count()).toBe(0);
  await page.getByText("Open the timeline").first().click();
  await page.locator(".shown summary").last().click();
  for (const part of ["h1", ".reason", "li.caller", "li.speech", ".result", ".shown dd"]) {
    expect(await page.locator(part, { hasText: "onerror" }).first().textContent(), part).toContain(SPELT);
  }
  expect(await page.locator("img").count()).toBe(0);

  const [first] = (await readJunit(context, read("r.xml"))).cases;
  for (const text of [first.name, first.message, first.text]) expect(text).toContain(SPELT);

  const blocks = /<pre>[^<]*<\/pre>|<details><summary><code>[^<]*<\/code><\/summary>|<\/details>/g;
  const prose = read("r.md").replace(blocks, "").replace(/\\./g, "");
  expect(prose).not.toMatch(/[<`[]|@team|:\/\/|^# end/m);
  const rows = prose
    .split("\n\n")
    .find((block) => block.startsWith("| Scenario"))
    .split("\n");
  expect(new Set(rows.map((row) => row.split("|").length))).toEqual(new Set([6]));

  expect(JSON.parse(read("r.json")).runs[0].failures[0].message).toBe(RAW);
  const { spans } = JSON.parse(read("r.otlp.json")).resourceSpans[0].scopeSpans[0];
  expect(spans.map(({ name }) => name)).toContain(`invoke_agent ${RAW}`);
});
