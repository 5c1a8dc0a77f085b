import type { FailureDetail } from "../../../engine/trace/failure.ts";
import { count } from "../../text.ts";
import { append, type Child, el } from "./dom.ts";

export const badge = (verdict: string): HTMLElement => el("span", `badge ${verdict}`, verdict);

/** Says where a figure comes from. One that was observed looks solid, and one that the bench worked out does not. */
export const sourceTag = (word: string): HTMLElement =>
  el("span", word === "measured" || word === "reported" ? "origin observed" : "origin", word);

export function section(title: string, about: Child, ...body: Child[]): HTMLElement {
  return el("section", {}, el("header", {}, el("h2", {}, title), el("p", "muted", about)), body);
}

export function button(label: string, act: () => void, title?: string): HTMLButtonElement {
  const element = el("button", { type: "button", title }, label);
  element.addEventListener("click", act);
  return element;
}

export function table(className: string, head: Child[], body: HTMLElement): HTMLElement {
  const heading = el(
    "thead",
    {},
    el(
      "tr",
      {},
      head.map((title) => el("th", { scope: "col" }, title)),
    ),
  );
  return el("div", "card scrolls", el("table", className, heading, body));
}

export const row = (title: Child, ...cells: Child[]): HTMLElement =>
  el(
    "tr",
    {},
    el("th", { scope: "row" }, title),
    cells.map((cell) => el("td", {}, cell)),
  );

/** Its body is built when it is first opened. */
export function collapsible(className: string, summary: Child, body: () => Child): HTMLDetailsElement {
  const details = el("details", className, el("summary", {}, summary));
  details.addEventListener("toggle", () => append(details, body()), { once: true });
  return details;
}

/** Puts the first `size` items in `parent`, and gives a button that adds the next, so that no list is slow to show. */
export function paged<Item>(
  parent: Element,
  items: readonly Item[],
  size: number,
  draw: (item: Item) => Child,
): HTMLElement {
  let shown = 0;
  const showMore = (): void => {
    append(parent, items.slice(shown, shown + size).map(draw));
    shown += size;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${count(items.length - shown)} left)`;
  };
  const more = button("", showMore);
  more.className = "more";
  showMore();
  return more;
}

export function failureView({ message, expected, received, stack }: FailureDetail): HTMLElement {
  const line = (label: string, text: string | undefined): Child =>
    text !== undefined && [el("dt", {}, label), el("dd", label, text)];
  return el(
    "div",
    "reason",
    el("p", {}, message),
    el("dl", {}, line("expected", expected), line("received", received), line("stack", stack)),
  );
}
