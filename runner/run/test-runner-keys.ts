import { packageFilePath } from "../../engine/input/package-file.ts";
import { PROVIDER_CLIENT_FILE_PATTERN, providePlaceholderKeys } from "../../engine/input/placeholder-keys.ts";
import { isOutsideWorldContext, owningWorld } from "../../engine/world/world.ts";

/**
 * A test imports its app itself, before any run. So under a test runner a provider's client gets a placeholder key
 * wherever the test's own code constructs it. The test still reads the real environment.
 */
export function providePlaceholderKeysUnderTestRunner(): void {
  // A command line that a test starts inherits these variables.
  const isCommandLine = process.argv[1]?.startsWith(packageFilePath("dist"));
  if (isCommandLine || !(process.env.VITEST || process.env.NODE_TEST_CONTEXT)) return;
  providePlaceholderKeys(
    ([reader = ""]) => PROVIDER_CLIENT_FILE_PATTERN.test(reader) && !owningWorld() && !isOutsideWorldContext(),
  );
}
