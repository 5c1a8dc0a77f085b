import { Command } from "commander";
import { formatHelpExamples, printJson } from "../options.ts";

export default new Command("schema")
  .description("print the JSON Schema of scenarios in YAML or JSON, for an editor")
  .addHelpText("after", formatHelpExamples("offbook schema > scenario.schema.json"))
  .action(async () => printJson((await import("../../load/data-schema.ts")).scenarioJsonSchema()));
