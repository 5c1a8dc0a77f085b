/** Reads what a model wrote as a caller. It asks for plain text and a marker, which the smallest models can manage. */
import { redactedExcerptOf } from "../../engine/input/redact.ts";
import { UnusableAnswerError } from "../models/ask-with-retry.ts";

export const STOP_MARKER = "###STOP###";
export const HANG_UP_MARKER = "###HANGUP###";

export interface CallerReply {
  words: string;
  /** "done" lets the agents finish first. */
  leaves?: "done" | "hang-up";
}

/** TRANSFER and OUT-OF-SCOPE are how tau2-bench's callers stop. */
const END_MARKER_PATTERN = /#{2,} ?(STOP|HANG[-_ ]?UP|TRANSFER|OUT-OF-SCOPE)\b ?#*/i;
const CALLER_LABEL_PATTERN = /^\**(?:caller|customer|user|me)\**:\**\s*/i;
const AGENT_LABEL_PATTERN = /^[ \t]*\**(?:agent|assistant|support(?: agent)?|representative)\**:/im;
/** Only phrases that a caller would never use, since a false match would make a good run an error. */
const AGENT_ONLY_PHRASE_PATTERNS = [
  /\bhow (?:else )?(?:can|may) I (?:help|assist) you\b/i,
  /\b(?:anything|something) else (?:that )?I can (?:help|assist) you with\b/i,
  /\bwhat can I (?:do for|help) you\b/i,
  /\bthanks?(?: you)? for (?:calling|contacting) (?!me\b|back\b)/i,
  /\bI(?:['’]d| would|['’]ll| will|['’]m| am) (?:be )?(?:happy|glad|here) to (?:help|assist) you\b/i,
  /\b(?:provide|give|tell)(?: me)?(?: with)? your (?:order|account|booking|reservation|customer|user) (?:number|id)\b/i,
  /\bas an AI\b/i,
  /\bI(?:['’]m| am) (?:an?|your|the) (?:call cent(?:er|re)|customer (?:service|support)) (?:agent|representative)\b/i,
];
/** Such as "(The caller waits.)" or "[pause]", with no speech beside it. */
const STAGE_DIRECTION_PATTERN = /^(?:\(\p{L}[^()]*\)|\[\p{L}[^[\]]*\])$/u;
/** A short echo, such as "Goodbye.", is ordinary talk. */
const MIN_ECHOED_TEXT_LENGTH = 30;

export function parseCallerReply(text: string, lastHeard: string, hasSpoken: boolean): CallerReply {
  // A model that goes on to write the other side too has still given its own line first.
  const [own = ""] = text.replace(CALLER_LABEL_PATTERN, "").split(AGENT_LABEL_PATTERN);
  const marker = END_MARKER_PATTERN.exec(own)?.[1];
  const bare = own.replace(new RegExp(END_MARKER_PATTERN, "gi"), "").trim();
  const words = /^["“][^"“”]*["”]$/.test(bare) ? bare.slice(1, -1).trim() : bare;
  const echoes = words.length >= MIN_ECHOED_TEXT_LENGTH && words === lastHeard.trim();
  if (
    (own.trim() === "" && AGENT_LABEL_PATTERN.test(text)) ||
    echoes ||
    AGENT_ONLY_PHRASE_PATTERNS.some((phrase) => phrase.test(words))
  ) {
    throw new UnusableAnswerError(`spoke as the agent: ${JSON.stringify(redactedExcerptOf(text))}`);
  }
  const silent = !/[\p{L}\p{N}]/u.test(words) || STAGE_DIRECTION_PATTERN.test(words);
  if (marker === undefined) {
    if (silent) throw new UnusableAnswerError("said nothing");
    return { words };
  }
  // A conversation that never began would pass every check of what must not happen.
  if (silent && !hasSpoken) throw new UnusableAnswerError("left before saying anything");
  return { words: silent ? "" : words, leaves: /^HANG/i.test(marker) ? "hang-up" : "done" };
}
