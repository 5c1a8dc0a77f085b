import type { ModelSettings, ToolDefinition } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import type { CallEntry, MessageEntry, TapedRequest, TapeEntry } from "./format.ts";

type EntriesById = ReadonlyMap<string, TapeEntry>;

/** JSON has no spaces, so punctuation separates words too. */
const DIFF_WORD_PATTERN = /[\p{L}\p{N}]{1,40}[^\p{L}\p{N}]{0,4}|./gsu;
const DIFF_CONTEXT_WORDS = 6;
const MAX_DIFF_TEXT_LENGTH = 300;
const COMPARED_FIELDS = ["model", "instructions", "tools", "appSettings", "api"] as const;

const UNSHOWN_DIFFERENCE_MESSAGE =
  "The body differs in a part that the tape has only a hash of: an image, a file, reasoning, an id, metadata or the order of fields.";

export interface TapeMissContext {
  request: TapedRequest;
  /** The lines of the tape, and those that `request` refers to. */
  lines: EntriesById;
  /** The recorded calls that the run has not used. */
  unused: readonly CallEntry[];
  path: string;
  remedy: string;
}

export function describeMiss({ request, lines, unused, path, remedy }: TapeMissContext): string {
  const nearest = mostSimilarRecordedRequest(request, unused, lines);
  const differences = nearest ? describeRequestDifferences(nearest, request, lines) : [];
  const recorded = [...lines.values()].some((line) => "request" in line);
  const fallback = recorded ? "The tape has no more answers for it." : "Nothing is recorded for this run.";
  return [
    `No recording of ${describeRequest(request)}.`,
    ...(differences.length > 0 ? differences : [fallback]),
    `Tape: ${path}`,
    remedy,
  ].join("\n");
}

export const describeRequest = ({ agent, model, api }: TapedRequest): string =>
  agent === "" ? `the app's request ${api}` : `this request from ${agent} to ${model}`;

/** Of those that share most of its history, the most alike; of equals, the newest. */
function mostSimilarRecordedRequest(
  request: TapedRequest,
  calls: readonly CallEntry[],
  lines: EntriesById,
): TapedRequest | undefined {
  const ours = messageEntriesOfRequest(request, lines);
  const places = new Map<string | undefined, { shared: number; length: number }>([
    [undefined, { shared: 0, length: 0 }],
  ]);
  // A message is always written after the one before it.
  for (const line of lines.values()) {
    const before = "message" in line ? places.get(line.after) : undefined;
    if (!before) continue;
    const shared = before.shared + Number(ours[before.length]?.id === line.id);
    places.set(line.id, { shared, length: before.length + 1 });
  }
  const distance = (other: TapedRequest): number => {
    const { shared, length } = places.get(other.messages) ?? { shared: 0, length: 0 };
    const unlike = COMPARED_FIELDS.filter((key) => other[key] !== request[key]).length;
    const otherAgent = other.agent !== request.agent && other.instructions !== request.instructions;
    return (otherAgent ? 1e9 : 0) + 4 * (ours.length - shared + Math.abs(length - ours.length)) + unlike;
  };
  const comparable = calls.filter((call) => (call.request.agent === "") === (request.agent === ""));
  const ranked = comparable.map((call) => ({ other: call.request, distance: distance(call.request) })).reverse();
  return ranked.sort((a, b) => a.distance - b.distance)[0]?.other;
}

function describeRequestDifferences(recorded: TapedRequest, now: TapedRequest, lines: EntriesById): string[] {
  const diffBy = (what: string, read: (request: TapedRequest) => string): string[] =>
    formatTextDiff(what, read(recorded), read(now));
  const field = <Value>(id: string | undefined, key: string): Value | undefined => Object(lines.get(id ?? ""))[key];
  const toolsOf = (request: TapedRequest): ToolDefinition[] => field(request.tools, "tools") ?? [];
  const names = diffBy("The tools differ", (request) =>
    toolsOf(request)
      .map(({ name }) => name)
      .join(", "),
  );
  const tools = toolsOf(now).flatMap(({ name }, index) =>
    diffBy(`The tool ${name} differs`, (request) => {
      const tool = toolsOf(request)[index];
      return `${tool?.description} ${JSON.stringify(tool?.parameters, null, 1)?.replace(/\s+/g, " ")}`;
    }),
  );
  const appSettingsOf = (request: TapedRequest): ModelSettings => field(request.appSettings, "appSettings") ?? {};
  // A request of format 1 has none to compare.
  const settingNames = recorded.appSettings ? Object.keys({ ...appSettingsOf(recorded), ...appSettingsOf(now) }) : [];
  const differences = [
    ...diffBy("The API differs", ({ api = "" }) => api),
    ...diffBy("The model differs", ({ model }) => model),
    ...settingNames.flatMap((name) =>
      diffBy(`The setting ${name} differs`, (request) => jsonValueToText(appSettingsOf(request)[name])),
    ),
    ...diffBy("The settings differ", ({ settings }) => jsonValueToText(settings)),
    ...diffBy("The instructions differ", ({ instructions }) => field(instructions, "instructions") ?? ""),
    ...(names.length > 0 ? names : tools),
    ...describeFirstMessageDiff(messageEntriesOfRequest(recorded, lines), messageEntriesOfRequest(now, lines)),
  ];
  return differences.length === 0 && recorded.body !== now.body ? [UNSHOWN_DIFFERENCE_MESSAGE] : differences;
}

function describeFirstMessageDiff(recorded: MessageEntry[], now: MessageEntry[]): string[] {
  const longer = recorded.length > now.length ? recorded : now;
  const index = longer.findIndex((_, at) => recorded[at]?.id !== now[at]?.id);
  if (index < 0) return [];
  const serialize = (line: MessageEntry | undefined): string => {
    if (!line) return "";
    const { role, name = role, text, calls = [] } = line.message;
    return [`${name}:`, text, ...calls.map((call) => `${call.name}(${jsonValueToText(call.input)})`)]
      .filter(Boolean)
      .join(" ");
  };
  const lines = formatTextDiff(`Message ${index + 1} differs`, serialize(recorded[index]), serialize(now[index]));
  return lines.length > 0 ? lines : [`Message ${index + 1} has the same words, but other reasoning or metadata.`];
}

function messageEntriesOfRequest({ messages }: TapedRequest, lines: EntriesById): MessageEntry[] {
  const found = new Set<MessageEntry>();
  for (
    let line = lines.get(messages ?? "");
    line && "message" in line && !found.has(line);
    line = lines.get(line.after ?? "")
  ) {
    found.add(line);
  }
  return [...found].reverse();
}

/** Shows both texts from a little before the first word that differs to a little after the last. */
function formatTextDiff(what: string, recorded: string, now: string): string[] {
  if (recorded === now) return [];
  const [a, b] = [recorded.match(DIFF_WORD_PATTERN) ?? [], now.match(DIFF_WORD_PATTERN) ?? []];
  let start = 0;
  while (a[start] === b[start]) start++;
  let end = 0;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
  const excerpt = (words: string[]): string => {
    if (words.length === 0) return "(none)";
    const from = Math.max(0, start - DIFF_CONTEXT_WORDS);
    const text = words.slice(from, words.length - Math.max(0, end - DIFF_CONTEXT_WORDS)).join("");
    const cut = end > DIFF_CONTEXT_WORDS || text.length > MAX_DIFF_TEXT_LENGTH;
    return `${from > 0 ? "…" : ""}${text.slice(0, MAX_DIFF_TEXT_LENGTH).replaceAll("\n", "\\n")}${cut ? "…" : ""}`;
  };
  return [`${what}:`, `  recorded  ${excerpt(a)}`, `  now       ${excerpt(b)}`];
}
