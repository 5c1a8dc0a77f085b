/** What the APIs' answers have in common, to write them and to read them. */
import type { z } from "zod";
import { InputError } from "../input/errors.ts";
import { parseInput } from "../input/parse-input.ts";
import { parseJson } from "../input/parse-json.ts";
import { type Json, jsonValueToText, parseToolArgumentsOrText } from "../trace/json.ts";
import { isJsonObject, type JsonObject } from "./request-rules.ts";

export const EVENT_STREAM_CONTENT_TYPE = "text/event-stream; charset=utf-8";

export const serverSentData = (data: Json): string => `data: ${JSON.stringify(data)}\n\n`;

/** An event that is named for its type. */
export const serverSentEvent = (type: string, fields: JsonObject): string =>
  `event: ${type}\n${serverSentData({ type, ...fields })}`;

export const nowInSeconds = (): number => Math.floor(Date.now() / 1000);

/** For the APIs in which a call's arguments can be nothing but an object. */
export function argumentsAsObject(text: string): JsonObject {
  const value = parseToolArgumentsOrText(text);
  return isJsonObject(value) ? value : {};
}

export const providerError = (error: unknown): InputError =>
  new InputError(`The provider's answer holds an error: ${jsonValueToText(Object(error).message ?? error)}`);

export const incompleteStreamError = (): InputError =>
  new InputError("The provider's answer stopped before it was complete.");

/** Parses an answer, or one event of it. Every API reports a failure under `error`. */
export function parseAnswerBody<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { error } = Object(body);
  if (error) throw providerError(error);
  return parseInput(schema, body, "The provider's answer");
}

/** Reads a stream's events with `read` until one fails, and keeps that failure for `end`. */
export function createStreamEventReader<Added extends object, Answer>(
  read: (event: unknown) => Added,
  end: (hasDoneEvent: boolean) => Answer,
): { read(data: string): Added | Record<string, never>; end(): Answer } {
  let failure: unknown;
  let hasDoneEvent = false;
  return {
    read(data) {
      hasDoneEvent ||= /^\s*\[DONE\]/.test(data);
      if (failure || hasDoneEvent || data.trim() === "") return {};
      try {
        return read(parseJson(data));
      } catch (error) {
        failure = error;
        return {};
      }
    },
    end() {
      if (failure) throw failure;
      return end(hasDoneEvent);
    },
  };
}
