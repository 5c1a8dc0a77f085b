import { agent, tool } from "offbook";
import { z } from "zod";
import { operationsAsTools } from "../operation.ts";
import { type AirlineDatabase, readTauBenchFile } from "./database.ts";
import { airlineOperations } from "./operations.ts";

export const airlineAgent = agent<AirlineDatabase>({
  name: "airline",
  instructions: readTauBenchFile("tau_bench/envs/airline/wiki.md"),
  tools: {
    ...operationsAsTools(airlineOperations),
    transfer_to_human_agents: tool({
      description: "Passes the user to a person. Only when they ask, or no other tool can help.",
      input: z.object({ summary: z.string() }),
      run: (_, ctx) => {
        ctx.end();
        return "Transfer successful";
      },
    }),
  },
});
