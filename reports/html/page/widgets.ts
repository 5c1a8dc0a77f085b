/** The sections, tables, tags, collapsibles and buttons that every view uses. */
import { formatCount } from "../../text.ts";
import { appendContent, type DomChild, el } from "./dom.ts";
import { readNumberHashParam, writeHashParams } from "./route.ts";

export const verdictBadge = (verdict: string): HTMLElement => el("span", `badge ${verdict}`, verdict);

/** Says where a figure comes from. One that was observed looks solid, and one that the bench worked out does not. */
export const dataSourceTag = (word: string): HTMLElement =>
  el("span", word === "measured" || word === "reported" ? "origin observed" : "origin", word);

export function titledSection(title: string, about: DomChild, ...body: DomChild[]): HTMLElement {
  return el("section", {}, el("header", {}, el("h2", {}, title), el("p", "muted", about)), body);
}

export const caveatList = (caveats: readonly DomChild[]): DomChild =>
  caveats.length > 0 &&
  el(
    "ul",
    "caveats",
    caveats.map((caveat) => el("li", {}, caveat)),
  );

export function actionButton(label: string, act: () => void, title?: string): HTMLButtonElement {
  const element = el("button", { type: "button", title }, label);
  element.addEventListener("click", act);
  return element;
}

export function tableCard(className: string, head: DomChild[], body: HTMLElement): HTMLElement {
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

export const tableRow = (title: DomChild, ...cells: DomChild[]): HTMLElement =>
  el(
    "tr",
    {},
    el("th", { scope: "row" }, title),
    cells.map((cell) => el("td", {}, cell)),
  );

/** Its body is built when it is first opened. */
export function collapsible(className: string, summary: DomChild, body: () => DomChild): HTMLDetailsElement {
  const details = el("details", className, el("summary", {}, summary));
  details.addEventListener("toggle", () => appendContent(details, body()), { once: true });
  return details;
}

/**
 * Puts the first `size` items in `parent`, and gives a button that adds the next, so that no list is slow to show.
 * The address keeps how many are shown, under `name`.
 */
export function paginateWithShowMore<Item>(
  name: string,
  parent: Element,
  items: readonly Item[],
  size: number,
  draw: (item: Item) => DomChild,
): HTMLElement {
  const setting = `shown-${name}`;
  let shown = 0;
  const showUpTo = (count: number): void => {
    appendContent(parent, items.slice(shown, count).map(draw));
    shown = count;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  };
  const more = actionButton("", () => {
    const last = parent.lastElementChild;
    showUpTo(shown + size);
    writeHashParams({ [setting]: shown });
    last?.nextElementSibling?.querySelector<HTMLElement>("a, summary")?.focus({ preventScroll: true });
  });
  more.className = "more";
  showUpTo(Math.max(size, Math.floor(readNumberHashParam(setting) ?? 0)));
  return more;
}
