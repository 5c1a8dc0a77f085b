import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import { task, tool } from "offbook";
import * as v from "valibot";
import { z } from "zod/v3";

const input = z.object({ id: z.string() });
tool({ description: "", input, run: ({ id }) => id.length });
// @ts-expect-error The id is text.
tool({ description: "", input, run: ({ id }) => id.toFixed() });

task({
  name: "order",
  instructions: "",
  result: v.object({ id: v.string() }),
  tools: {
    right: tool({ description: "", input: type({ id: "string" }), run: (input, ctx) => ctx.complete(input) }),
    wrong: tool({
      description: "",
      input: toStandardJsonSchema(v.object({ id: v.number() })),
      // @ts-expect-error The result's id is text.
      run: (input, ctx) => ctx.complete(input),
    }),
  },
});
