/** The report's entry point: the frame around the views, and the choice between them. */
import { discardCharts } from "./charts.ts";
import { forgetAgentColours } from "./colours.ts";
import { appendContent, el, replaceContent } from "./dom.ts";
import { listenForShortcuts, shortcutHints } from "./keys.ts";
import { overviewView } from "./overview.ts";
import { actionButton } from "./parts.ts";
import { pageData } from "./report-data.ts";
import { currentRoute } from "./route.ts";
import { runView } from "./run.ts";

const viewContainer = el("main");
const homeLink = el("a", { class: "home", href: "#" }, "Offbook");
const prefersDarkQuery = matchMedia("(prefers-color-scheme: dark)");
/** The overview's scroll position, to restore on coming back from a run. */
let savedOverviewPosition = { hash: "#", scrollY: 0 };

function renderCurrentRoute(): void {
  const route = currentRoute();
  discardCharts();
  forgetAgentColours();
  replaceContent(viewContainer, route.run ? runView(route.run, route.beside) : overviewView(route));
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDarkQuery.matches;
  dataset.theme = isDark ? "light" : "dark";
  redrawChartsForTheme();
}

/** Only the charts, which are on canvases, do not follow the theme by themselves. */
function redrawChartsForTheme(): void {
  if (!currentRoute().run) renderCurrentRoute();
}

const { id, startedAt, seed } = pageData.batch;
appendContent(document.body, [
  el(
    "header",
    "top",
    homeLink,
    el("span", "muted", `Batch ${id} · ${startedAt.slice(0, 16).replace("T", " ")} UTC · seed ${seed}`),
    actionButton("Theme", switchTheme, "Switch between light and dark (t)"),
  ),
  viewContainer,
  el("footer", "muted", shortcutHints()),
]);

history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL }) => {
  const { hash } = new URL(oldURL);
  if (!hash.startsWith("#run=")) savedOverviewPosition = { hash: hash || "#", scrollY };
  const isRun = currentRoute().run !== undefined;
  homeLink.href = isRun ? savedOverviewPosition.hash : "#";
  renderCurrentRoute();
  scrollTo(0, isRun ? 0 : savedOverviewPosition.scrollY);
});
prefersDarkQuery.addEventListener("change", redrawChartsForTheme);
listenForShortcuts({ back: () => homeLink.click(), switchTheme });
renderCurrentRoute();
