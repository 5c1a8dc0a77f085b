/** The report's entry point: the frame around the views, and the choice between them. */
import { discardCharts } from "./charts.ts";
import { forgetAgentColours } from "./colours.ts";
import { append, el, replace } from "./dom.ts";
import { keyHints, listenForKeys } from "./keys.ts";
import { overviewView } from "./overview.ts";
import { button } from "./parts.ts";
import { data } from "./report-data.ts";
import { currentRoute } from "./route.ts";
import { runView } from "./run.ts";

const view = el("main");
const home = el("a", { class: "home", href: "#" }, "Offbook");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** The overview's scroll position, to restore on coming back from a run. */
let place = { hash: "#", scrollY: 0 };

function show(): void {
  const route = currentRoute();
  discardCharts();
  forgetAgentColours();
  replace(view, route.run ? runView(route.run, route.beside) : overviewView(route));
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = isDark ? "light" : "dark";
  repaint();
}

/** Only the charts, which are on canvases, do not follow the theme by themselves. */
function repaint(): void {
  if (!currentRoute().run) show();
}

const { id, startedAt, seed } = data.batch;
append(document.body, [
  el(
    "header",
    "top",
    home,
    el("span", "muted", `Batch ${id} · ${startedAt.slice(0, 16).replace("T", " ")} UTC · seed ${seed}`),
    button("Theme", switchTheme, "Switch between light and dark (t)"),
  ),
  view,
  el("footer", "muted", keyHints()),
]);

history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL }) => {
  const { hash } = new URL(oldURL);
  if (!hash.startsWith("#run=")) place = { hash: hash || "#", scrollY };
  const isRun = currentRoute().run !== undefined;
  home.href = isRun ? place.hash : "#";
  show();
  scrollTo(0, isRun ? 0 : place.scrollY);
});
prefersDark.addEventListener("change", repaint);
listenForKeys({ back: () => home.click(), switchTheme });
show();
