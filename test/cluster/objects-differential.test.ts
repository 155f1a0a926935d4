import { it } from "vitest";
import { checkEditChains } from "../support/edit-chains.ts";

it("chains of edits, by git and by hand, end as a fresh apply of the last commit does", async ({ onTestFinished }) => {
  await checkEditChains(1, { copies: 4, commits: 2 }, onTestFinished);
});
