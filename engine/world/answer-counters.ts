/**
 * Counts requests and answers in the protocols of Redis, Postgres and MCP. How their bytes are split into reads depends
 * on the machine's load, so only the protocol says when the last answer is whole.
 */
import { StringDecoder } from "node:string_decoder";

export interface SocketAnswerCounter {
  sent(bytes: Buffer): void;
  received(bytes: Buffer): void;
  progress(): "complete" | "incomplete" | "unknown";
}

/** A counter for the connection that `request` was written to, if that is in a known protocol. */
export function answerCounterFor(request: Buffer): SocketAnswerCounter | undefined {
  if (/^\*\d+\r\n\$\d+\r\n/.test(request.toString("latin1", 0, 24))) return redisAnswerCounter();
  if (isPostgresStartup(request) || isPostgresQuery(request)) return postgresAnswerCounter();
  if (isJsonRpcLine(request)) return jsonRpcAnswerCounter();
  return undefined;
}

const isJsonRpcLine = (bytes: Buffer): boolean =>
  bytes.toString("latin1", 0, 1) === "{" && /^(?=.*"jsonrpc":"2\.0").*\}\r?\n/.test(bytes.toString("latin1"));

/** Its answer comes only when the subscription ends. */
const MCP_SUBSCRIBE_METHOD = "subscriptions/listen";

/** JSON-RPC with one message a line, as MCP has it over a child's pipes. A notification has no id, and no answer. */
function jsonRpcAnswerCounter(): SocketAnswerCounter {
  const [owedByServer, owedByClient] = [new Set<unknown>(), new Set<unknown>()];
  let isCountable = true;
  const readerFor = (owedToSender: Set<unknown>, owedBySender: Set<unknown>): ((bytes: Buffer) => void) =>
    jsonLineReader(({ id, method, params }) => {
      if (method === MCP_SUBSCRIBE_METHOD) isCountable = false;
      if (method === undefined) owedBySender.delete(id);
      else if (id !== undefined) owedToSender.add(id);
      else if (method === "notifications/cancelled") owedToSender.delete(Object(params).requestId);
    });
  return {
    sent: readerFor(owedByServer, owedByClient),
    received: readerFor(owedByClient, owedByServer),
    // A server that has asked something of the client may wait for virtual time to pass.
    progress: () =>
      !isCountable || owedByClient.size > 0 ? "unknown" : owedByServer.size > 0 ? "incomplete" : "complete",
  };
}

/** Lines that are not JSON, such as a server's log, are skipped. */
function jsonLineReader(onMessage: (message: Record<string, unknown>) => void): (bytes: Buffer) => void {
  const decoder = new StringDecoder();
  let unfinished = "";
  return (bytes) => {
    const lines = decoder.write(bytes).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    for (const line of lines) {
      try {
        for (const message of [JSON.parse(line)].flat()) onMessage(Object(message));
      } catch {}
    }
  };
}

/** After these commands, replies no longer match commands one for one. */
const REDIS_PUSH_COMMAND_PATTERN = /\*\d+\r\n\$\d+\r\n([ps]?subscribe|monitor|client\r\n\$5\r\nreply)\r\n/i;

function redisAnswerCounter(): SocketAnswerCounter {
  let owed = 0;
  let isCountable = true;
  const giveUp = (): void => {
    isCountable = false;
  };
  const readCommands = redisProtocolReader(() => owed++, giveUp);
  const readReplies = redisProtocolReader((type) => type !== ">" && --owed < 0 && giveUp(), giveUp);
  return {
    sent(bytes) {
      if (REDIS_PUSH_COMMAND_PATTERN.test(bytes.toString("latin1"))) giveUp();
      if (isCountable) readCommands(bytes);
    },
    received: (bytes) => isCountable && readReplies(bytes),
    progress: () => (!isCountable ? "unknown" : owed > 0 ? "incomplete" : "complete"),
  };
}

/** Reads a stream in Redis's protocol, RESP 2 or 3, and reports the type of each whole top-level value. */
function redisProtocolReader(onValue: (type: string) => void, onInvalid: () => void): (bytes: Buffer) => void {
  let [line, topType, valuesLeft, bytesToSkip] = ["", "", 0, 0];
  return (bytes) => {
    for (let offset = 0; offset < bytes.length; ) {
      if (bytesToSkip > 0) {
        const skipped = Math.min(bytesToSkip, bytes.length - offset);
        offset += skipped;
        bytesToSkip -= skipped;
      } else {
        const end = bytes.indexOf("\n", offset) + 1 || bytes.length;
        line += bytes.toString("latin1", offset, end);
        offset = end;
        if (!line.endsWith("\n")) return;
        const [type, size] = [line.charAt(0), Number(line.slice(1))];
        line = "";
        if (valuesLeft === 0) [topType, valuesLeft] = [type, 1];
        valuesLeft--;
        if ("$=!".includes(type)) bytesToSkip = size >= 0 ? size + 2 : 0;
        else if ("*~>%".includes(type)) valuesLeft += size > 0 ? size * (type === "%" ? 2 : 1) : 0;
        else if (!"+-:_,#(".includes(type)) return onInvalid();
      }
      if (valuesLeft === 0 && bytesToSkip === 0) onValue(topType);
    }
  };
}

const POSTGRES_PROTOCOL_VERSION = 3;
/** A type, and a length that counts itself. */
const POSTGRES_HEADER_BYTES = 5;

const isPostgresStartup = (bytes: Buffer): boolean =>
  bytes.length > 8 && bytes.readUInt32BE(0) === bytes.length && bytes.readUInt16BE(4) === POSTGRES_PROTOCOL_VERSION;

/** A whole Query (Q) or Parse (P) message, which begins a request on a connection that was opened earlier. */
function isPostgresQuery(bytes: Buffer): boolean {
  if (bytes.length <= POSTGRES_HEADER_BYTES || bytes.readUInt32BE(1) >= bytes.length) return false;
  return /^(Q.{4}[^\0]*\0|P.{4}[^\0]*\0[^\0]*\0.{2,})$/s.test(bytes.toString("latin1", 0, bytes.readUInt32BE(1) + 1));
}

/** The server says ReadyForQuery (Z) once after the start, and once for each Query (Q) and Sync (S). */
function postgresAnswerCounter(): SocketAnswerCounter {
  let owed = 0;
  let isReady = false;
  let awaitsPassword = false;
  const readRequests = postgresMessageReader((type) => {
    if (type === "Q" || type === "S") owed++;
  });
  const readAnswers = postgresMessageReader((type, firstWord) => {
    if (type === "Z") [owed, isReady] = [Math.max(0, owed - 1), true];
    // A COPY from the client (G, W) goes at the client's pace, and the server ignores a Sync during it.
    if (type === "G" || type === "W") owed = 0;
    awaitsPassword = type === "R" && !POSTGRES_AUTH_SUCCESS_CODES.includes(firstWord);
  });
  return {
    sent(bytes) {
      [isReady, awaitsPassword] = [false, false];
      if (isPostgresStartup(bytes)) owed++;
      else readRequests(bytes);
    },
    received: readAnswers,
    progress: () => (owed > 0 && !awaitsPassword ? "incomplete" : isReady ? "complete" : "unknown"),
  };
}

/** The codes of AuthenticationOk and AuthenticationSASLFinal. */
const POSTGRES_AUTH_SUCCESS_CODES = [0, 12];

/** Reads a stream of Postgres messages, and reports the type and the first four bytes of each whole one. */
function postgresMessageReader(onMessage: (type: string, firstWord: number) => void): (bytes: Buffer) => void {
  const start = Buffer.alloc(POSTGRES_HEADER_BYTES + 4);
  let readBytes = 0;
  const wantedBytes = (): number =>
    readBytes < POSTGRES_HEADER_BYTES ? POSTGRES_HEADER_BYTES : Math.max(start.readUInt32BE(1) + 1, readBytes);
  return (bytes) => {
    for (let offset = 0; offset < bytes.length; ) {
      const end = Math.min(bytes.length, offset + wantedBytes() - readBytes);
      if (readBytes < start.length) bytes.copy(start, readBytes, offset, end);
      readBytes += end - offset;
      offset = end;
      if (readBytes < wantedBytes()) continue;
      readBytes = 0;
      onMessage(start.toString("latin1", 0, 1), start.readUInt32BE(POSTGRES_HEADER_BYTES));
    }
  };
}
