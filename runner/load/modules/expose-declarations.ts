/**
 * A Babel plugin for a file that is named as an agent's. Such a file is often a script: it exports nothing, and ends by
 * calling `main()`, which would hold a real conversation as it loads.
 */
import type * as Babel from "@babel/core";
import type { AstPath } from "./state-syntax.ts";

/** The real paths of the files that are loaded for an agent that they may hold. */
export const agentFilePaths = new Set<string>();

/** The export that is added: a function that gives the file's top-level variables and classes by name. */
export const DECLARATIONS_EXPORT = "offbookDeclarations";

export function exposeDeclarationsPlugin({ types: t, template }: typeof Babel): Babel.PluginObj {
  return {
    visitor: {
      Program(program) {
        const statements = program.get("body");
        // With a default export it may be a file of scenarios, which must run as it does under `offbook run`.
        if (program.node.sourceType !== "module" || statements.some(isDefaultExport)) return;
        const callsOfMain = program.scope.getBinding("main")?.referencePaths.filter(isCalledAtLoad) ?? [];
        for (const statement of statements) {
          if (!statement.isDeclaration() && callsOfMain.some((call) => call.isDescendant(statement)))
            statement.remove();
        }
        const properties = Object.values(program.scope.bindings)
          .filter(({ path }) => path.isVariableDeclarator() || path.isClassDeclaration())
          .filter(({ path }) => !path.find(({ node }) => "declare" in node && node.declare === true))
          .map(({ identifier: { name } }) => t.objectProperty(t.identifier(name), t.identifier(name)));
        program.pushContainer(
          "body",
          template.statement
            .ast`export function ${DECLARATIONS_EXPORT}() { return ${t.objectExpression(properties)}; }`,
        );
      },
    },
  };
}

const isDefaultExport = (statement: AstPath): boolean =>
  statement.isExportDefaultDeclaration() ||
  (statement.isExportNamedDeclaration() &&
    statement.node.specifiers.some(({ exported }) => "name" in exported && exported.name === "default"));

/** A function that is handed to another, as in `runScript(main)`, is taken to be called. */
const isCalledAtLoad = (reference: AstPath): boolean =>
  (reference.key === "callee" || reference.listKey === "arguments") && !reference.getFunctionParent();
