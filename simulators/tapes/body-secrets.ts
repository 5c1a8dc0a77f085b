/** Finds secrets in the JSON of a provider's body, where a stream may split one over several events. */
import type { BodyChunk } from "../../engine/adapters/app/provider-request.ts";
import { type SecretBlankedListener, secretPlaceholderOf } from "../../engine/input/secrets.ts";

/** A whole JSON body, or the data of one server-sent event. */
const JSON_PAYLOAD_PATTERN = /^\s*[[{][\s\S]*|(?<=(?:^|[\r\n])data: ?)[[{][^\r\n]*/g;

type SecretFinder = (text: string, onBlank: SecretBlankedListener) => unknown;

interface ParsedJsonPayload {
  value: unknown;
  isChanged: boolean;
}

interface StringField {
  payload: ParsedJsonPayload;
  text: string;
  set(text: string): void;
}

/** A payload that holds no secret keeps its bytes. */
export function blankJsonInChunks(chunks: readonly BodyChunk[], find: SecretFinder): BodyChunk[] {
  const fieldsByPath = new Map<string, StringField[]>();
  const payloads = chunks.flatMap(([, text]) => text.match(JSON_PAYLOAD_PATTERN) ?? []).map(parsePayload);
  for (const payload of payloads) collectStringFields(payload, payload.value, "", fieldsByPath);
  for (const fields of fieldsByPath.values()) blankJoinedFields(fields, find);
  let next = 0;
  const rewrite = (json: string): string => {
    const payload = payloads[next++];
    return payload?.isChanged ? JSON.stringify(payload.value) : json;
  };
  return chunks.map(([afterMs, text]) => [afterMs, text.replace(JSON_PAYLOAD_PATTERN, rewrite)]);
}

function parsePayload(json: string): ParsedJsonPayload {
  try {
    return { value: JSON.parse(json), isChanged: false };
  } catch {
    return { value: null, isChanged: false };
  }
}

/** The pieces of one text have one path in every event. An `index` field tells parallel texts apart. */
function collectStringFields(
  payload: ParsedJsonPayload,
  value: unknown,
  path: string,
  found: Map<string, StringField[]>,
): void {
  if (typeof value !== "object" || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    const innerPath = Array.isArray(value) ? path : `${path}${Object(value).index ?? ""}.${key}`;
    if (typeof inner !== "string") {
      collectStringFields(payload, inner, innerPath, found);
      continue;
    }
    if (!found.has(innerPath)) found.set(innerPath, []);
    found.get(innerPath)?.push({ payload, text: inner, set: (text) => Reflect.set(value, key, text) });
  }
}

/** A secret's placeholder goes in the field in which the secret begins. */
function blankJoinedFields(fields: readonly StringField[], find: SecretFinder): void {
  const joined = fields.map(({ text }) => text).join("");
  const spans: { label: string; start: number; end: number }[] = [];
  find(joined, (label, text) => {
    const start = joined.indexOf(text, spans.at(-1)?.end);
    spans.push({ label, start, end: start + text.length });
  });
  let end = 0;
  for (const field of spans.length > 0 ? fields : []) {
    const start = end;
    end += field.text.length;
    let [blanked, copied] = ["", start];
    for (const span of spans.filter((each) => each.start < end && each.end > start)) {
      if (span.start >= start) blanked += joined.slice(copied, span.start) + secretPlaceholderOf(span.label);
      copied = span.end;
    }
    if (copied === start) continue;
    field.set(blanked + joined.slice(copied, end));
    field.payload.isChanged = true;
  }
}
