import type { FailureDetail } from "../../engine/trace/failure.ts";
import { truncateText } from "../text.ts";

/** Cuts each of its texts short, and leaves out its stack. */
export function clipFailure({ message, expected, received }: FailureDetail, maxChars: number): FailureDetail {
  const short = (text: string | undefined): string | undefined => text && truncateText(text, maxChars);
  return { message: truncateText(message, maxChars), expected: short(expected), received: short(received) };
}
