/** A model call: one line, which opens on all that the model was shown. */
import type { Usage } from "../../../engine/trace/events.ts";
import { jsonValueToText } from "../../../engine/trace/json.ts";
import type { ModelCall } from "../../../engine/trace/model-calls.ts";
import type { Call, Message } from "../../../engine/trace/thread.ts";
import { measuredOrModelledLabel } from "../../headlines.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { collapsible, dataSourceTag } from "./parts.ts";

/** The first `kept` messages were in the session's last request too. */
export function modelCallRow(call: ModelCall, kept: number): DomChild {
  const { atMs, thread, response } = call;
  const summary = [
    `model saw ${countWithNoun(thread.length, "message")}`,
    response?.usage && ` · ${formatCount(response.usage.inputTokens)} tokens`,
    response && response.atMs > atMs && ` · ${formatDuration(response.atMs - atMs)}`,
    response?.cancelled && " · cancelled",
    call.discarded && " · speculative, discarded",
    response?.error !== undefined && el("span", "problem", ` · ${response.error}`),
  ];
  return collapsible("shown", summary, () => promptView(call, kept));
}

function promptView({ atMs, instructions, tools, thread, response }: ModelCall, kept: number): HTMLElement {
  const entry = (label: string, body: DomChild, className?: string): DomChild => [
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
    response &&
      entry("time", [formatDuration(response.atMs - atMs), dataSourceTag(measuredOrModelledLabel([{ measured }]))]),
    usage && entry("usage", describeUsage(usage)),
  );
}

function messageContent(message: Message): DomChild {
  if (message.role === "tool") return el("span", "mono", `${message.name} → ${message.text}`);
  const calls: readonly Call[] = message.role === "assistant" ? (message.calls ?? []) : [];
  return [message.text, calls.map(({ name, input }) => el("div", "mono", `${name}(${jsonValueToText(input)})`))];
}

function describeUsage({ model, inputTokens, cachedTokens, outputTokens, costUsd, source }: Usage): DomChild {
  const tokens = `${formatCount(inputTokens)} in (${formatCount(cachedTokens)} cached), ${formatCount(outputTokens)} out`;
  return [
    [model, tokens, costUsd !== undefined && formatDollars(costUsd)].filter(Boolean).join(" · "),
    dataSourceTag(source),
  ];
}
