import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { parseAddress } from "../../../src/git/address.ts";
import { git } from "../../support/git.ts";
import { addCommits, contents, noSshd, overSsh, repository, SERVERS, setting } from "./fixture.ts";

const transports = {
  path: async () => repository(),
  "file URL": async () => {
    const local = repository();
    return { ...local, open: () => local.open(pathToFileURL(local.origin.bare).href) };
  },
  ...SERVERS,
};

for (const [name, setUp] of Object.entries(transports)) {
  describe.skipIf(name.includes("ssh") && noSshd)(name, () => {
    it("reads commits, follows a force-push and writes a branch", async () => {
      const { origin, open } = await setUp();
      symlinkSync("a.yaml", join(origin.work, "link"));
      const first = origin.commit({ "a.yaml": "1", "dir/é b.yaml": "2" }, "First\n\nBody");
      const repo = await open();
      expect(await repo.defaultBranch()).toBe("main");
      expect(await repo.tip("main")).toBe(first);
      const tree = await repo.tree(first);
      expect(await contents(tree)).toEqual({ "a.yaml": "1", "dir/é b.yaml": "2", link: "a.yaml" });
      expect(tree.entries.at(-1)).toEqual({
        path: "link",
        type: "link",
        id: git(origin.bare, "rev-parse", "main:link"),
      });
      expect(await repo.commit(first)).toMatchObject({ message: "First\n\nBody\n", author: "Test", parents: [] });

      git(origin.work, "update-ref", "-d", "HEAD");
      const forced = origin.commit({ "a.yaml": "3" });
      expect((await contents(await repo.tree(forced)))["a.yaml"]).toBe("3");

      await repo.updateBranch("status", setting("a/b.json", "1"));
      await repo.updateBranch("status", setting("c", "2"));
      expect(origin.files("status")).toEqual({ "a/b.json": "1", c: "2" });
      git(origin.bare, "fsck", "--strict");
    });

    it("resolves tags and commits that are no branch's tip", async () => {
      const { origin, open } = await setUp();
      const [old, tagged] = addCommits(origin, 40);
      git(origin.bare, "tag", "-a", "v1", "-m", "Release", tagged);
      const repo = await open();
      expect(await repo.resolve("v1")).toBe(tagged);
      expect(await repo.resolve(old)).toBe(old);
      expect(await contents(await repo.tree(old))).toEqual({ step: "0\n" });
      expect(await repo.resolve(old.slice(0, 8))).toBe(old);
      await expect(repo.resolve("1".repeat(40))).rejects.toThrow(`has no commit ${"1".repeat(40)}`);
    });
  });
}

describe.skipIf(noSshd)("ssh refusals", () => {
  it("checks the host key, and names a wrong key or path", async () => {
    const { open, sshd, url, origin } = await overSsh();
    const tip = async (...args: Parameters<typeof open>) => (await open(...args)).tip("main");
    await expect(tip(url, sshd.command("user", "empty"))).rejects.toThrow(/host key .* is not in known_hosts/);
    await expect(tip(url, sshd.command("user", "changed"))).rejects.toThrow(/host key .* differs/);
    await expect(tip(url, sshd.command("stranger"))).rejects.toThrow(/refused access: .*Permission denied/);
    await expect(tip(`${sshd.url}${origin.root}/it's $HOME`)).rejects.toThrow(/no repository at .*it's \$HOME'/);
  });
});

it("tells addresses apart as git does", () => {
  expect(parseAddress("git@example.com:shop/ops.git")).toMatchObject({
    destination: "git@example.com",
    path: "shop/ops.git",
  });
  expect(parseAddress("ssh://git@[::1]:22/~/ops")).toMatchObject({ destination: "git@::1", port: "22", path: "~/ops" });
  expect(() => parseAddress("me:secret@example.com/ops")).toThrow(/^the repository's URL has a password but no scheme/);
  expect(parseAddress("./a:b").kind).toBe("local");
  expect(() => parseAddress("-oProxyCommand=x:path")).toThrow('starts with "-"');
  expect(() => parseAddress("git://example.com/ops")).toThrow("git:// repositories are not supported");
  expect(() => parseAddress("https://me:top/secret@example.com/ops")).toThrow(
    /^the repository's https:\/\/ URL is not valid/,
  );
});
