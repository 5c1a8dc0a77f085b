/** A model call: one line, which opens on all that the model was shown. */
import type { Usage } from "../../../engine/trace/events.ts";
import { incompleteReplyProblemOf } from "../../../engine/trace/finish-reason.ts";
import { jsonValueToText } from "../../../engine/trace/json.ts";
import type { ModelCall } from "../../../engine/trace/model-calls.ts";
import type { Call, Message } from "../../../engine/trace/thread.ts";
import { measuredOrModelledLabel } from "../../headlines.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { valueView } from "./value.ts";
import { collapsible, dataSourceTag } from "./widgets.ts";

/** With more messages than this, the earlier ones are folded. */
const MESSAGES_SHOWN = 12;
/** A longer text scrolls in its box. */
const MAX_CHARS_WITHOUT_SCROLL = 600;

interface ModelCallOptions {
  /** So many messages were in the session's last request too. */
  kept: number;
  /** No other row has the words of its answer. */
  showsAnswer: boolean;
}

export function modelCallRow(call: ModelCall, { kept, showsAnswer }: ModelCallOptions): DomChild {
  const { atMs, thread, response } = call;
  const problem = response && (response.error ?? incompleteReplyProblemOf(response)?.problem);
  const summary = [
    `model saw ${countWithNoun(thread.length, "message")}`,
    response?.usage && ` · ${formatCount(response.usage.inputTokens)} tokens`,
    response && response.atMs > atMs && ` · ${formatDuration(response.atMs - atMs)}`,
    response?.cancelled && " · cancelled",
    call.discarded && " · speculative, discarded",
    problem !== undefined && el("span", "problem", " · ", response?.error === undefined && "the reply ", problem),
  ];
  const answer = showsAnswer && !call.discarded && response?.text;
  return [
    collapsible("shown", summary, () => promptView(call, kept)),
    answer && el("div", "result", valueView(answer, "answered: ")),
  ];
}

function definitionListEntry(label: string, body: DomChild, className?: string): DomChild {
  const definition = el("dd", { class: className }, body);
  if ((definition.textContent?.length ?? 0) > MAX_CHARS_WITHOUT_SCROLL) definition.tabIndex = 0;
  return [el("dt", { class: className }, label), definition];
}

function promptView({ atMs, instructions, tools, thread, response }: ModelCall, kept: number): HTMLElement {
  const { text = "", calls, usage, measured = false } = response ?? {};
  const messages = (start: number, end?: number): DomChild =>
    thread
      .slice()
      .slice(start, end)
      .map((message, index) =>
        definitionListEntry(message.role, messageContent(message), start + index < kept ? "kept" : undefined),
      );
  const folded = thread.length > MESSAGES_SHOWN ? Math.max(kept - 2, thread.length - MESSAGES_SHOWN) : 0;
  const earlier = (): DomChild => el("dl", {}, messages(0, folded));
  return el(
    "dl",
    {},
    definitionListEntry("instructions", instructions || el("span", "muted", "none")),
    definitionListEntry(
      "tools",
      tools.length > 0 ? tools.map((name) => el("code", {}, name)) : el("span", "muted", "none"),
    ),
    folded > 0 &&
      definitionListEntry("earlier", collapsible("earlier-messages", countWithNoun(folded, "message"), earlier)),
    messages(folded),
    (text !== "" || calls) &&
      definitionListEntry("answer", messageContent({ role: "assistant", text, calls }), "answer"),
    response &&
      definitionListEntry("time", [
        formatDuration(response.atMs - atMs),
        dataSourceTag(measuredOrModelledLabel([{ measured }])),
      ]),
    usage && definitionListEntry("usage", usageView(usage)),
  );
}

function messageContent(message: Message): DomChild {
  if (message.role === "tool") return el("span", "mono", `${message.name} → ${message.text}`);
  const calls: readonly Call[] = message.role === "assistant" ? (message.calls ?? []) : [];
  return [message.text, calls.map(({ name, input }) => el("div", "mono", `${name}(${jsonValueToText(input)})`))];
}

function usageView({ model, inputTokens, cachedTokens, outputTokens, costUsd, source }: Usage): DomChild {
  const tokens = `${formatCount(inputTokens)} in (${formatCount(cachedTokens)} cached), ${formatCount(outputTokens)} out`;
  return [
    [model, tokens, costUsd !== undefined && formatDollars(costUsd)].filter(Boolean).join(" · "),
    dataSourceTag(source),
  ];
}
