import { type DomChild, el } from "./dom.ts";

const SHORTCUT_DESCRIPTIONS = {
  "/": "filter",
  "j k": "down, up",
  Enter: "open",
  "n p": "next, previous run",
  Esc: "overview",
  t: "theme",
};

export const shortcutHints = (): DomChild =>
  Object.entries(SHORTCUT_DESCRIPTIONS).map(([keys, does]) =>
    el(
      "span",
      {},
      keys.split(" ").map((key) => el("kbd", {}, key)),
      does,
    ),
  );

export function listenForShortcuts(actions: { back(): void; switchTheme(): void }): void {
  const find = (selector: string): HTMLElement | null => document.querySelector(selector);
  let lastClicked: Element | undefined;
  /** A click on plain text leaves the focus on the body. */
  const origin = (): Element | undefined => find(":focus") ?? lastClicked;
  const keys: Record<string, () => void> = {
    "/": () => find("input[type=search]")?.focus(),
    j: () => nextFocusTarget(origin())?.focus(),
    k: () => previousFocusTarget(origin())?.focus(),
    n: () => find("a[rel=next]")?.click(),
    p: () => find("a[rel=prev]")?.click(),
    t: actions.switchTheme,
    Escape: () => {
      const openMenu = find("details.menu[open] > summary");
      if (!openMenu) return actions.back();
      openMenu.click();
      openMenu.focus();
    },
  };
  addEventListener("click", ({ target }) => {
    if (target instanceof Element) lastClicked = target;
  });
  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey, isComposing } = event;
    if (ctrlKey || metaKey || altKey || isComposing) return;
    const menu = document.activeElement?.closest<HTMLDetailsElement>("details.menu");
    if (target instanceof HTMLInputElement && target.type === "search") {
      if (key === "Escape") clearInput(target);
      if (key === "Enter" || key === "Escape") target.blur();
    } else if (menu && (key === "ArrowDown" || key === "ArrowUp")) {
      event.preventDefault();
      moveInMenu(menu, key === "ArrowDown" ? 1 : -1);
    } else if (keys[key]) {
      event.preventDefault();
      keys[key]();
    }
  });
}

/** A closed menu opens. Only Enter follows a link. */
function moveInMenu(menu: HTMLDetailsElement, by: 1 | -1): void {
  const items = [...menu.querySelectorAll<HTMLElement>("summary, a")];
  if (menu.open) items[items.indexOf(document.activeElement as HTMLElement) + by]?.focus();
  menu.open = true;
}

function clearInput(input: HTMLInputElement): void {
  input.value = "";
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

/** The elements that `j` and `k` step between. Once the reader has scrolled away from `origin`, any of them will do. */
function focusTargetsFrom(origin: Element | undefined, side: number): HTMLElement[] {
  const stops = [...document.querySelectorAll<HTMLElement>("[data-stop]")].filter((stop) => stop.checkVisibility());
  if (!origin || isAboveWindow(origin) || isBelowWindow(origin)) return stops;
  return stops.filter((stop) => origin.compareDocumentPosition(stop) & side && !stop.contains(origin));
}

const nextFocusTarget = (origin: Element | undefined): HTMLElement | undefined =>
  focusTargetsFrom(origin, Node.DOCUMENT_POSITION_FOLLOWING).find((stop) => !isAboveWindow(stop));

const previousFocusTarget = (origin: Element | undefined): HTMLElement | undefined =>
  focusTargetsFrom(origin, Node.DOCUMENT_POSITION_PRECEDING).findLast((stop) => !isBelowWindow(stop));

const isAboveWindow = (element: Element): boolean => element.getBoundingClientRect().bottom <= 0;
const isBelowWindow = (element: Element): boolean => element.getBoundingClientRect().top >= innerHeight;
