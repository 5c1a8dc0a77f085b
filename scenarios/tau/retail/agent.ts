import { agent } from "offbook";
import { operationsAsTools } from "../operation.ts";
import { type RetailDatabase, readRetailDataFile } from "./database.ts";
import { retailOperations } from "./operations.ts";

export const GREETING = "Hi! How can I help you today?";
export const RETAIL_POLICY_TEXT = readRetailDataFile("policy.md");

const ROLE_PROMPT =
  "You work in a shop's customer service, and help the customer within the policy below. In each turn either write to the customer or call tools, never both at once.";

/** JSON as Python writes it, which is what the recorded model read and was billed for. All numbers here are floats. */
function toPythonStyleJson(value: unknown): string {
  if (typeof value === "number" && Number.isInteger(value)) return value.toFixed(1);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(toPythonStyleJson).join(", ")}]`;
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}: ${toPythonStyleJson(field)}`);
  return `{${fields.join(", ")}}`;
}

export const retailTools = operationsAsTools(retailOperations, (result) =>
  typeof result === "string" ? result : toPythonStyleJson(result),
);

export const retailAgent = agent<RetailDatabase>({
  name: "retail",
  instructions: `${ROLE_PROMPT}\n\n${RETAIL_POLICY_TEXT}`,
  tools: retailTools,
  onEnter: (ctx) => ctx.say(GREETING),
});
