/** A model call: one line, which opens on all that the model was shown. */
import type { Usage } from "../../../engine/trace/events.ts";
import { asText } from "../../../engine/trace/json.ts";
import type { ModelCall } from "../../../engine/trace/model-calls.ts";
import type { Call, Message } from "../../../engine/trace/thread.ts";
import { timeSourceOf } from "../../headlines.ts";
import { count, dollars, duration, plural } from "../../text.ts";
import { type Child, el } from "./dom.ts";
import { collapsible, sourceTag } from "./parts.ts";

/** The first `kept` messages were in the session's last request too. */
export function modelCallRow(call: ModelCall, kept: number): Child {
  const { atMs, thread, response } = call;
  const summary = [
    `model saw ${plural(thread.length, "message")}`,
    response?.usage && ` · ${count(response.usage.inputTokens)} tokens`,
    response && response.atMs > atMs && ` · ${duration(response.atMs - atMs)}`,
    response?.cancelled && " · cancelled",
    response?.error !== undefined && el("span", "problem", ` · ${response.error}`),
  ];
  return collapsible("shown", summary, () => promptView(call, kept));
}

function promptView({ atMs, instructions, tools, thread, response }: ModelCall, kept: number): HTMLElement {
  const entry = (label: string, body: Child, className?: string): Child => [
    el("dt", { class: className }, label),
    el("dd", { class: className }, body),
  ];
  const { text = "", calls, usage, measured = false } = response ?? {};
  return el(
    "dl",
    {},
    entry("instructions", instructions || el("span", "muted", "none")),
    entry("tools", tools.length > 0 ? tools.map((name) => el("code", {}, name)) : el("span", "muted", "none")),
    thread
      .slice()
      .map((message, index) => entry(message.role, messageContent(message), index < kept ? "kept" : undefined)),
    (text !== "" || calls) && entry("answer", messageContent({ role: "assistant", text, calls }), "answer"),
    response && entry("time", [duration(response.atMs - atMs), sourceTag(timeSourceOf([{ measured }]))]),
    usage && entry("usage", describeUsage(usage)),
  );
}

function messageContent(message: Message): Child {
  if (message.role === "tool") return el("span", "mono", `${message.name} → ${message.text}`);
  const calls: readonly Call[] = message.role === "assistant" ? (message.calls ?? []) : [];
  return [message.text, calls.map(({ name, input }) => el("div", "mono", `${name}(${asText(input)})`))];
}

function describeUsage({ model, inputTokens, cachedTokens, outputTokens, costUsd, source }: Usage): Child {
  const tokens = `${count(inputTokens)} in (${count(cachedTokens)} cached), ${count(outputTokens)} out`;
  return [[model, tokens, costUsd !== undefined && dollars(costUsd)].filter(Boolean).join(" · "), sourceTag(source)];
}
