/** The report's entry point: the frame around the views, and the choice between them. */
import { formatStartTime } from "../../trend/wording.ts";
import { discardCharts } from "./chart.ts";
import { forgetAgentColours } from "./colours.ts";
import { appendContent, type DomChild, el } from "./dom.ts";
import { listenForShortcuts, shortcutHints } from "./keys.ts";
import { startNavigation } from "./navigation.ts";
import { overviewView } from "./overview.ts";
import { pageData } from "./report-data.ts";
import { currentRoute } from "./route.ts";
import { runView } from "./run.ts";
import { runListView } from "./run-list.ts";
import { currentRunQuery } from "./run-query.ts";
import { prefersDarkQuery, switchTheme, syncThemeWithAddress } from "./theme.ts";
import { actionButton } from "./widgets.ts";

function currentView(): DomChild {
  const route = currentRoute();
  syncThemeWithAddress();
  discardCharts();
  forgetAgentColours();
  if (route.run) return runView(route.run, route.beside);
  return route.runs ? runListView(currentRunQuery()) : overviewView(route);
}

/** The charts are on canvases, which do not follow the theme by themselves. */
function switchThemeAndRedraw(): void {
  switchTheme();
  navigation.redraw();
}

const viewContainer = el("main");
const homeLink = el("a", { class: "home", href: "#" }, "Offbook");
const { id, startedAt, seed } = pageData.batch;
appendContent(document.body, [
  el(
    "header",
    "top",
    homeLink,
    el("span", "muted", `Batch ${id} · ${formatStartTime(startedAt)} UTC · seed ${seed}`),
    actionButton("Theme", switchThemeAndRedraw, "Switch between light and dark (t)"),
  ),
  viewContainer,
  el("footer", "muted", shortcutHints()),
]);

const navigation = startNavigation(viewContainer, homeLink, currentView);
prefersDarkQuery.addEventListener("change", navigation.redraw);
listenForShortcuts({ back: () => homeLink.click(), switchTheme: switchThemeAndRedraw });
