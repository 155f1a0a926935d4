import { expect, it } from "vitest";
import { served } from "./fixture.ts";

it("names PAWL_GIT_USERNAME where the forge wants another user", async () => {
  const { origin, open, url, server } = await served();
  const commit = origin.commit({ a: "1" });
  server.intercept = ({ headers }, response) =>
    headers.authorization !== `Basic ${btoa("x-token-auth:secret")}` && Boolean(response.writeHead(401).end());
  const env = { PAWL_GIT_TOKEN: "secret" };
  await expect((await open(url, env)).tip("main")).rejects.toThrow(
    "set PAWL_GIT_USERNAME: Bitbucket wants x-token-auth",
  );
  expect(await (await open(url, { ...env, PAWL_GIT_USERNAME: "x-token-auth" })).tip("main")).toBe(commit);
});
