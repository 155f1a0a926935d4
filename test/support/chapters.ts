import { it } from "vitest";

/** Returns an `it` for the steps of one story: once one has failed, those that build on it are skipped. */
export function chapters() {
  let failed = false;
  return (title: string, body: () => Promise<void>) =>
    it(title, async ({ skip, onTestFailed }) => {
      skip(failed, "an earlier step failed");
      onTestFailed(() => {
        failed = true;
      });
      await body();
    });
}
