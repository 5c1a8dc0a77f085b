/** Reads the header that `python/sitecustomize.py` adds to a request of the Python OpenAI Agents SDK. */
import { z } from "zod";
import type { RequestOrigin } from "../app/frameworks/origin.ts";

const SPANS_HEADER = "x-offbook-spans";

/** The innermost first. */
const spansSchema = z.array(
  z.object({ id: z.number(), type: z.enum(["agent", "function", "guardrail"]), name: z.string().min(1) }),
);

/** Removes the header, so that no provider gets it. */
export function takePythonOrigin(headers: Headers): RequestOrigin {
  const spans = spansSchema.safeParse(JSON.parse(headers.get(SPANS_HEADER) ?? "[]")).data ?? [];
  headers.delete(SPANS_HEADER);
  const [innermost] = spans;
  if (!innermost) return {};
  const agent = innermost.type === "agent" ? innermost.name : undefined;
  const work = spans.find(({ type }) => type !== "agent");
  if (!work) return { agent, within: null };
  const owner = spans.slice(spans.indexOf(work)).find(({ type }) => type === "agent")?.name;
  return { agent, within: { key: work.id, tool: work.type === "function" ? { name: work.name } : undefined, owner } };
}
