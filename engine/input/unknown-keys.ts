import { InputError } from "./errors.ts";
import { didYouMeanHint } from "./nearest.ts";

/** For options that have no schema. Scenarios load with no type check, so an unknown key would be ignored. */
export function refuseUnknownKeys(subject: string, options: object, keys: readonly string[]): void {
  const key = Object.keys(options).find((each) => !keys.includes(each));
  if (key !== undefined)
    throw new InputError(`${subject} has the unknown key ${key}. ${didYouMeanHint(key, keys)}`, [key]);
}
