import { hash } from "node:crypto";

/** V8 hashes a longer string by its length alone, so a Map of such keys is searched one key at a time. */
const MAX_V8_HASHED_KEY_LENGTH = 16_383;

/** What stands for `text` as a key of a Map or a Set that may hold many long prompts. */
export const mapKeyOf = (text: string): string =>
  text.length > MAX_V8_HASHED_KEY_LENGTH ? `\0${hash("sha256", text, "base64")}` : text;
