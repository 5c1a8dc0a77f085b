/** Reads which keys and types a JSON Schema allows. What it does not understand allows anything. */

/** One node of a schema, with the root that its `$ref`s start from. */
export interface JsonSchemaNode {
  node: unknown;
  root: unknown;
}

/** The schema without references and unions. The parts of an `allOf` count as alternatives, as each adds keys. */
export function flattenSchemaAlternatives(schema: JsonSchemaNode, seen = new Set<unknown>()): JsonSchemaNode[] {
  const { node, root } = schema;
  if (seen.has(node)) return [];
  seen.add(node);
  const { $ref, anyOf, oneOf, allOf, properties } = Object(node);
  const parts: unknown[] = [anyOf, oneOf, allOf].filter(Array.isArray).flat();
  if (typeof $ref === "string") parts.push($ref.startsWith("#") ? resolveJsonPointer(root, $ref) : {});
  if (parts.length === 0) return [schema];
  return [
    ...(properties ? [schema] : []),
    ...parts.flatMap((part) => flattenSchemaAlternatives({ node: part, root }, seen)),
  ];
}

function resolveJsonPointer(root: unknown, pointer: string): unknown {
  const keys = pointer.split("/").slice(1);
  return keys.reduce((within, key) => Object(within)[key], root);
}

/** Undefined if it allows every type. */
export function allowedTypesOf({ node }: JsonSchemaNode): string[] | undefined {
  const { type, nullable } = Object(node);
  return type === undefined ? undefined : [type, nullable ? "null" : []].flat();
}

/** The schemas of an object's key or a list's index. There are none if the schema lacks it. */
export function schemasOfKey({ node, root }: JsonSchemaNode, key: string | number): JsonSchemaNode[] {
  const { properties, additionalProperties, patternProperties, prefixItems, items } = Object(node);
  if (typeof key === "number") return [{ node: prefixItems?.[key] ?? items?.[key] ?? items, root }];
  if (Object.hasOwn(Object(properties), key)) return [{ node: properties[key], root }];
  if (patternProperties || !properties) return [{ node: patternProperties ? {} : additionalProperties, root }];
  // JSON Schema allows other keys by default, but a model is never told of them, and zod strips them.
  return additionalProperties ? [{ node: additionalProperties, root }] : [];
}
