import type { FailureDetail } from "../../../engine/trace/failure.ts";
import { type DomChild, el } from "./dom.ts";

export function failureView({ message, expected, received, stack }: FailureDetail): HTMLElement {
  const line = (label: string, text: string | undefined): DomChild =>
    text !== undefined && [el("dt", {}, label), el("dd", label, text)];
  return el(
    "div",
    "reason",
    el("p", {}, message),
    el("dl", {}, line("expected", expected), line("received", received), line("stack", stack)),
  );
}
