/** The body and the query of a request that asks for no answer, as texts that are the same whenever the request is. */
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { CREDENTIAL_NAME_PATTERN } from "../../engine/adapters/app/provider-request.ts";
import { isJsonObject } from "../../engine/formats/request-rules.ts";
import { parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { BODY_CREDENTIAL_KEY_PATTERN } from "./request-hasher.ts";

export interface DescribedBody {
  /** "" if the body names none. */
  model: string;
  parts: string[];
}

/** Lists that may grow with the conversation. Each item is a part, after all the other fields. */
const HISTORY_FIELDS = ["input", "messages", "contents", "items"];
const ENCODED_DATA_PATTERN = /[\w+/=-]{1000,}/g;

const describeBytes = (bytes: Buffer): string => `(${bytes.length} bytes, ${hash("sha256", bytes).slice(0, 16)})`;

const toPartText = (value: unknown): string =>
  JSON.stringify(value, (key, inner) => (BODY_CREDENTIAL_KEY_PATTERN.test(key) ? undefined : inner)).replace(
    ENCODED_DATA_PATTERN,
    (data) => describeBytes(Buffer.from(data)),
  );

/** It gives one part or none, with only a hash of the values. Azure's `api-version` is configuration, like the host. */
export function describeQuery({ searchParams }: URL): string[] {
  const fields = [...searchParams].filter(([name]) => name !== "api-version" && !CREDENTIAL_NAME_PATTERN.test(name));
  const names = fields.map(([name]) => name).join(", ");
  return fields.length > 0 ? [`query of ${names} ${describeBytes(Buffer.from(JSON.stringify(fields)))}`] : [];
}

export function describeBody(bytes: Buffer, contentType: string): DescribedBody {
  if (bytes.length === 0) return { model: "", parts: [] };
  const boundary = /^multipart\/.*boundary="?([^";]+)/i.exec(contentType)?.[1];
  if (boundary) return describeMultipart(bytes, boundary);
  const body = isUtf8(bytes) ? parseToolArgumentsOrText(bytes.toString()) : null;
  if (!isJsonObject(body)) return { model: "", parts: [describeBytes(bytes)] };
  const field = HISTORY_FIELDS.find((name) => Array.isArray(body[name]) && typeof body[name][0] !== "number");
  const parts = field ? [{ ...body, [field]: [] }, ...(body[field] as unknown[])] : [body];
  return { model: typeof body.model === "string" ? body.model : "", parts: parts.map(toPartText) };
}

/** The boundary is random, so it is left out. */
function describeMultipart(bytes: Buffer, boundary: string): DescribedBody {
  const sections = `\r\n${bytes.toString("latin1")}`.split(`\r\n--${boundary}`).slice(1, -1);
  const fields = sections.map((section) => {
    const headEnd = section.indexOf("\r\n\r\n");
    const head = Buffer.from(section.slice(0, headEnd), "latin1").toString();
    const content = Buffer.from(section.slice(headEnd + 4), "latin1");
    const [name = "", file] = [/\bname="([^"]*)"/, /\bfilename="([^"]*)"/].map((pattern) => pattern.exec(head)?.[1]);
    return { name, text: file === undefined && isUtf8(content) ? `${content}` : `${file} ${describeBytes(content)}` };
  });
  return {
    model: fields.find(({ name }) => name === "model")?.text ?? "",
    parts: fields.map(({ name, text }) => `${name}: ${text}`),
  };
}
