import { join } from "node:path";
import { project } from "./project.ts";

/** The path of a file that holds `value` as JSON. */
export const savedJson = (value) => join(project({ "saved.json": JSON.stringify(value) }).folder, "saved.json");

/** As `offbook show --json` prints it. */
export const savedRun = ({ digest, events }) => savedJson({ digest, events });
