/** LangChain's messages, in each of the ways that it and its tracers serialise them. */
import type { LogValue } from "./log-value.ts";

const ROLES_BY_TYPE = new Map([
  ["human", "user"],
  ["ai", "assistant"],
  ["system", "system"],
  ["tool", "tool"],
  ["function", "function"],
]);

/** The same message in the form of Chat Completions. Unset for a value that is not LangChain's. */
export function chatMessageOfLangChain(value: LogValue): LogValue | undefined {
  const className = value.fields.lc ? value.get("id").items().at(-1)?.text : undefined;
  const typed = className ?? value.get("type").text ?? value.get("role").text ?? "";
  const known = ROLES_BY_TYPE.get(typed.replace(/Message(Chunk)?$/, "").toLowerCase());
  // `toJSON` and `dumpd` keep the fields under `kwargs`, and `toDict` and `messages_to_dict` under `data`.
  const body = value.get("kwargs", "data").get("content").exists ? value.get("kwargs", "data") : value;
  const extra = body.get("additional_kwargs");
  const ownRole = body.get("role").text;
  if (!extra.exists && !className && (!known || known === ownRole)) return undefined;
  // Langfuse's handler for JavaScript gives a tool's result the tool's name as its role.
  const role = known ?? (ownRole === undefined || /^(user|assistant|developer)$/.test(ownRole) ? ownRole : "tool");
  if (!role) return undefined;
  const parsedCalls = [...body.get("tool_calls").items(), ...body.get("invalid_tool_calls").items()];
  const calls = (parsedCalls.length > 0 ? parsedCalls : extra.get("tool_calls").items()).map(({ fields }) => ({
    arguments: fields.args,
    ...fields,
  }));
  const content = body.get("content");
  // With Anthropic and Gemini the content repeats the calls.
  const isRepeatedCall = (part: LogValue): boolean =>
    calls.length > 0 && /^(tool_use|tool_call|functionCall|function_call)$/.test(part.get("type").text ?? "");
  return body.replacedBy({
    role,
    content: content.isList
      ? content.items().flatMap((part) => (isRepeatedCall(part) ? [] : [part.value]))
      : content.value,
    tool_calls: calls,
    function_call: calls.length === 0 ? extra.fields.function_call : undefined,
    reasoning_content: extra.get("reasoning_content", "reasoning").value,
    tool_call_id: body.fields.tool_call_id,
    name: body.fields.name,
    status: body.fields.status,
  });
}
