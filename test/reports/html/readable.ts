import axe from "axe-core";

export const openEveryFold = (page) =>
  page.evaluate(async () => {
    const closedFolds = () => document.querySelectorAll("details:not([open], .menu)");
    for (let closed = closedFolds(); closed.length > 0; closed = closedFolds()) {
      const built = [...closed].map((fold) => new Promise((done) => fold.addEventListener("toggle", done)));
      for (const fold of closed) fold.open = true;
      await Promise.all(built);
    }
  });

export async function seriousViolations(page) {
  if (await page.evaluate(() => !globalThis.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false, resultTypes: ["violations"] }));
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id} (${nodes.length}): ${nodes[0].target} ${nodes[0].failureSummary}`);
}

/** What keeps a reader with no pointer, at the page's present width, from a number. */
export const unreadableNumbers = (page) =>
  page.evaluate(() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const describe = (problem) => (element) => `${problem}: ${element.outerHTML.slice(0, 160)}`;
    const width = document.documentElement.clientWidth;
    const scrolls = (box) => box.scrollWidth > box.clientWidth + 1;

    const isOnlyInTitle = (element) => {
      // A bar's figures are in its rows of the transcript.
      const context = element.matches(".bar") ? element.closest("main") : (element.closest("tr") ?? element);
      const figures = element.title.match(/\d[\d,.]* (ms|s)\b|\$[\d.]+|[\d.]+%/g) ?? [];
      return figures.some((figure) => !context.textContent.includes(figure));
    };
    const hasNoTable = (canvas) => !/\d/.test(all("td", canvas.closest("section")).map((cell) => cell.textContent));
    const isCutOff = (element) =>
      /hidden|clip/.test(getComputedStyle(element).overflowX) &&
      scrolls(element) &&
      /\d/.test(element.textContent) &&
      !element.closest(".timeline, .node");
    const isApartFromName = (cell) => {
      const box = cell.closest(".scrolls");
      if (!box || !scrolls(box) || !/\d/.test(cell.textContent)) return false;
      cell.scrollIntoView({ inline: "end", block: "nearest" });
      const [name, figure] = [cell.parentElement.firstElementChild, cell].map((each) => each.getBoundingClientRect());
      return name.left < 0 || figure.left < name.right - 10 || figure.right > width;
    };
    return [
      ...(document.documentElement.scrollWidth > width ? ["the page is wider than the window"] : []),
      ...all("[title]").filter(isOnlyInTitle).map(describe("only in a title")),
      ...all("canvas").filter(hasNoTable).map(describe("only on a canvas")),
      ...all("main a")
        .filter((link) => link.tabIndex < 0)
        .map(describe("takes no focus")),
      ...all("main *").filter(isCutOff).map(describe("cut off")),
      ...all("td").filter(isApartFromName).map(describe("never on screen with its name")),
    ];
  });
