import { Command } from "commander";
import { serveQueue } from "../../workers/queue/serve.ts";
import { formatHelpExamples } from "../options.ts";
import { workersOption } from "../worker-flags.ts";

export default new Command("worker")
  .description("do the runs that `offbook run --queue` offers, from a checkout of the same suite")
  .argument("[paths...]", "where the scenarios are here; by default the paths that the batch was given")
  .requiredOption("--queue <url>", "the Redis that the batch is on")
  .addOption(workersOption())
  .option("--once", "exit after one batch")
  .addHelpText("after", formatHelpExamples("offbook worker --queue redis://localhost:6379"))
  .action((paths: string[], { queue, workers, once }: { queue: string; workers?: number; once?: boolean }) =>
    serveQueue(queue, { paths, workers, once, say: console.log }),
  );
