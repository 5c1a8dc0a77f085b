/** Draws the view that the address names, and keeps the reader's place in it through Back, Forward and a reload. */
import { type DomChild, replaceContent } from "./dom.ts";
import { reopenCollapsibles, saveOpenCollapsiblesToUrl } from "./open-collapsibles.ts";
import { currentReadingPosition, type ReadingPosition, restoreReadingPosition } from "./reading-position.ts";
import { currentRoute, isOverview } from "./route.ts";
import { withoutTheme } from "./theme.ts";

export interface Navigation {
  /** Draws the same view again, in the same place. */
  redraw(): void;
}

const whenShownCallbacks: (() => void)[] = [];

/** For a view that is being built: runs once it is in the page with its collapsibles open, and may scroll or take the focus. */
export function whenShown(callback: () => void): void {
  whenShownCallbacks.push(callback);
}

/** `homeLink` is kept pointing at the overview as the reader left it. */
export function startNavigation(view: HTMLElement, homeLink: HTMLAnchorElement, draw: () => DomChild): Navigation {
  const placesByView = new Map<string, ReadingPosition>(history.state);
  let [shownIsOverview, leftPlace] = [false, currentReadingPosition(view)];

  const show = (place: ReadingPosition | undefined): void => {
    replaceContent(view, draw());
    reopenCollapsibles(view);
    scrollTo(0, 0);
    const heading = view.querySelector("h1");
    heading?.setAttribute("tabindex", "-1");
    heading?.focus({ preventScroll: true });
    for (const callback of whenShownCallbacks.splice(0)) callback();
    if (place) restoreReadingPosition(view, place);
    shownIsOverview = isOverview(currentRoute());
    if (shownIsOverview) homeLink.href = "#";
    // An entry with no state is one that a link has just made.
    history.replaceState([], "");
  };

  history.scrollRestoration = "manual";
  // By `hashchange`, a link to "#" has scrolled to the top.
  addEventListener("popstate", () => {
    leftPlace = currentReadingPosition(view);
  });
  addEventListener("hashchange", ({ oldURL }) => {
    const { hash } = new URL(oldURL);
    const isReturn = history.state !== null || (!shownIsOverview && location.hash === homeLink.hash);
    placesByView.set(withoutTheme(hash), leftPlace);
    if (shownIsOverview) homeLink.href = hash || "#";
    show(isReturn ? placesByView.get(withoutTheme(location.hash)) : undefined);
  });
  addEventListener("beforeunload", () => {
    history.replaceState([...placesByView.set(withoutTheme(location.hash), currentReadingPosition(view))], "");
  });
  // Typing and clicking can add or remove collapsibles, which renumbers the rest.
  view.addEventListener("toggle", ({ isTrusted }) => isTrusted && saveOpenCollapsiblesToUrl(view), { capture: true });
  for (const type of ["input", "click"]) view.addEventListener(type, () => saveOpenCollapsiblesToUrl(view));

  show(placesByView.get(withoutTheme(location.hash)));
  return { redraw: () => show(currentReadingPosition(view)) };
}
