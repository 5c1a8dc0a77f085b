/** The scroll positions and the focus of a view, as plain data that holds for the same view drawn again. */

/** The index of an element among its siblings, for each level from the view down. */
type ElementPath = number[];

export interface ReadingPosition {
  /** An element at the top of the window. A long transcript is laid out lazily, so `scrollY` would not hold. */
  anchor: ElementPath;
  anchorTopPx: number;
  focus: ElementPath | undefined;
  scrolledBoxes: { path: ElementPath; left: number; top: number }[];
}

export function currentReadingPosition(view: Element): ReadingPosition {
  const anchor = firstElementInSight(view);
  const focused = document.activeElement;
  return {
    anchor: pathTo(anchor, view),
    anchorTopPx: anchor.getBoundingClientRect().top,
    focus: focused && view.contains(focused) ? pathTo(focused, view) : undefined,
    scrolledBoxes: [...view.querySelectorAll(".scrolls")].map((box) => ({
      path: pathTo(box, view),
      left: box.scrollLeft,
      top: box.scrollTop,
    })),
  };
}

export function restoreReadingPosition(
  view: Element,
  { anchor, anchorTopPx, focus, scrolledBoxes }: ReadingPosition,
): void {
  const focused = focus && elementAt(focus, view);
  if (focused instanceof HTMLElement || focused instanceof SVGElement) focused.focus({ preventScroll: true });
  for (const { path, left, top } of scrolledBoxes) elementAt(path, view)?.scrollTo(left, top);
  const element = elementAt(anchor, view) ?? view;
  element.scrollIntoView();
  scrollBy(0, element.getBoundingClientRect().top - anchorTopPx);
}

function firstElementInSight(parent: Element): Element {
  if (parent.getBoundingClientRect().top >= 0 || parent.matches(".scrolls")) return parent;
  const child = [...parent.children].find(
    (each) => each.getBoundingClientRect().bottom > 0 && getComputedStyle(each).position !== "sticky",
  );
  return child ? firstElementInSight(child) : parent;
}

function pathTo(element: Element, view: Element): ElementPath {
  const parent = element.parentElement;
  return element === view || !parent ? [] : [...pathTo(parent, view), [...parent.children].indexOf(element)];
}

const elementAt = (path: ElementPath, view: Element): Element | undefined =>
  path.reduce<Element | undefined>((parent, index) => parent?.children[index], view);
