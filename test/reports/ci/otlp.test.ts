import { expect, test, vi } from "vitest";
import { otelProviderName } from "../../../reports/ci/provider-name.ts";
import { needs } from "../../support/needs.ts";
import { freePort, start } from "../../support/processes.ts";
import { reports, SHOWCASE, suite } from "../reported.ts";

async function exported(captures) {
  const scratch = suite(`chat("unused")`);
  const env = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: captures };
  await scratch.offbook(
    ["run", "--in-process", SHOWCASE, "--trials", "1", "--variant", "large", ...reports("t.otlp.json")],
    env,
  );
  const text = scratch.read("t.otlp.json");
  const spans = JSON.parse(text).resourceSpans[0].scopeSpans[0].spans.map((span) => ({
    ...span,
    ...Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
  }));
  const traceOf = (name) =>
    spans.filter(({ traceId }) => traceId === spans.find((span) => span.name.includes(name)).traceId);
  return { ...scratch, text, spans, traceOf };
}

const tree = (spans, parent = undefined) =>
  spans.filter(({ parentSpanId }) => parentSpanId === parent).map(({ name, spanId }) => [name, ...tree(spans, spanId)]);

test("spans nest as the stack did, and their tokens add up to the database's", async () => {
  const { spans, traceOf, query, text } = await exported("EVENT_ONLY");
  const chat = ["chat gpt-4.1"];
  const research = ["invoke_agent research", chat, chat, ["execute_tool read_file"]];
  const task = ["execute_tool task"];
  expect(tree(traceOf("three sub-agents"))).toEqual([
    [
      "invoke_workflow has three sub-agents read at once",
      ["invoke_agent build", research, research, research, chat, chat, task, task, task],
    ],
  ]);
  expect(
    tree(traceOf("asks for a refund"))[0]
      .slice(1)
      .map(([name]) => name),
  ).toEqual(["invoke_agent support", "invoke_agent billing"]);

  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
  for (const { traceId, spanId, startTimeUnixNano, endTimeUnixNano } of spans) {
    expect(`${traceId} ${spanId}`).toMatch(/^[0-9a-f]{32} [0-9a-f]{16}$/);
    expect(BigInt(endTimeUnixNano)).toBeGreaterThanOrEqual(BigInt(startTimeUnixNano));
  }
  const chats = spans.filter((span) => span["gen_ai.operation.name"] === "chat");
  expect(chats[0]).toMatchObject({ kind: 3, "gen_ai.provider.name": "openai", "offbook.latency.source": "modelled" });
  const tokens = chats.reduce((total, span) => total + Number(span["gen_ai.usage.input_tokens"] ?? 0), 0);
  expect([{ tokens }]).toEqual(query("SELECT sum(input_tokens) AS tokens FROM model_calls"));
  expect(text).not.toMatch(/March 1984|1984-03-09/);
});

test("what was said is included on request", async () => {
  const { traceOf } = await exported("SPAN_ONLY");
  const spans = traceOf("asks about an order");
  const [asks, answers] = spans.filter(({ name }) => name.startsWith("chat"));
  expect(JSON.parse(asks["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "Where is order A1001?" }] },
  ]);
  expect(JSON.parse(asks["gen_ai.output.messages"])).toMatchObject([
    { finish_reason: "tool_call", parts: [{ type: "tool_call", name: "lookup_order", arguments: { id: "A1001" } }] },
  ]);
  expect(answers["offbook.input.earlier_messages"]).toBe("1");
  expect(spans.at(-1)["gen_ai.tool.call.result"]).toContain("shipped");
});

test("providers have the conventions' names", () => {
  const names = {
    google: "gcp.gemini",
    googleVertex: "gcp.vertex_ai",
    "amazon-bedrock": "aws.bedrock",
    azure: "azure.ai.openai",
    "x-ai": "x_ai",
    mistral: "mistral_ai",
    "openai.responses": "openai",
    groq: "groq",
  };
  expect(Object.keys(names).map(otelProviderName)).toEqual(Object.values(names));
});

test("the OpenTelemetry Collector's receiver takes the export, and a viewer behind it lists the runs", async (context) => {
  const program = needs(context, "otel-tui: set OTEL_TUI to its path", process.env.OTEL_TUI);
  const { text, folder } = await exported("SPAN_ONLY");
  const [http, grpc] = await Promise.all([freePort(), freePort()]);
  const options = `--host 127.0.0.1 --http ${http} --grpc ${grpc} --disable-internal-metrics`;
  // It draws only on a terminal.
  const command = `stty cols 200 rows 50; TERM=xterm exec "${program}" ${options}`;
  const viewer = start("script", ["-qfc", command, "/dev/null"], folder);
  // The Collector outlives its terminal, and `script` ends it only when it is itself asked to end.
  context.onTestFinished(() => viewer.child.kill() && viewer.ended);
  const post = (body) =>
    fetch(`http://127.0.0.1:${http}/v1/traces`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });

  const damaged = await vi.waitFor(() => post(text.replace('"traceId":"', '"traceId":"z')), { timeout: 60_000 });
  expect(damaged.status).toBe(400);
  const response = await post(text);
  expect([response.status, await response.json()]).toEqual([200, { partialSuccess: {} }]);
  await viewer.says("invoke_workflow asks for a refund");
});
