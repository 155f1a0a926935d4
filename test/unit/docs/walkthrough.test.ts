import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { git } from "../../support/git.ts";
import { pawl, scratch } from "../../support/pawl.ts";
import { object, pod, yaml } from "../manifest/load.ts";
import { blocksOf, read, wordsOf } from "./pages.ts";

/** A user's terminal. Each command has a new home, so the simulated cluster needs a cache folder that lasts. */
class Terminal {
  cwd = scratch("docs");
  env = { PAWL_CACHE_DIR: scratch("cache") };

  async run(line) {
    const [program, ...args] = wordsOf(line);
    if (program === "git") return git(this.cwd, ...args);
    if (program === "cd") {
      this.cwd = join(this.cwd, args[0]);
      return "";
    }
    expect(program).toBe("pawl");
    const { code, output } = await pawl(args, { cwd: this.cwd, env: this.env });
    expect(code, `${line}\n${output}`).toBe(Number(/# exits with (\d)/.exec(line)?.[1] ?? 0));
    return output;
  }

  edit(file, before, after) {
    const text = readFileSync(join(this.cwd, file), "utf8");
    expect(text).toContain(before);
    writeFileSync(join(this.cwd, file), text.replace(before, after));
  }
}

describe.concurrent("on the simulated cluster", () => {
  it("getting started runs as written, and prints what it shows", async () => {
    const [, simulated] = /^## Try it with no cluster$([\s\S]+)^## Use a real cluster$/m.exec(
      read("docs/getting-started.md"),
    );
    const terminal = new Terminal();
    let output = "";
    for (const { language, text } of blocksOf(simulated)) {
      if (language === "sh") for (const line of text.trim().split("\n")) output = await terminal.run(line);
      else if (language === "diff") terminal.edit("deploy/workload.yaml", ...text.match(/(?<=^[-+]).+/gm));
      else expect(output).toContain(text);
    }
    expect(output).toContain("Converged");
  });

  it("the README's five lines take a StatefulSet over, and its plan is the real one", async () => {
    const [takeover, plan] = blocksOf(read("README.md")).map(({ text }) => text);
    const terminal = new Terminal();
    const commit = async (file, text) => {
      writeFileSync(join(terminal.cwd, file), text);
      await terminal.run("git add --all");
      await terminal.run(`git commit -m ${file}`);
      return terminal.run("pawl reconcile --simulate --namespace shop");
    };
    const labels = { app: "db" };
    const spec = { replicas: 3, selector: { matchLabels: labels }, template: { metadata: { labels }, ...pod() } };
    await terminal.run("git init -b main");
    await commit("set.yaml", yaml(object("apps/v1", "StatefulSet", "db", { spec })));
    const adopted = await commit("workload.yaml", takeover);
    expect(adopted).toContain("Adopt StatefulSet shop/db");
    expect(adopted).not.toContain("Replace");
    terminal.edit("set.yaml", ...plan.match(/(?<=^ +[-+] \S+ ).+/gm));
    expect(await terminal.run("pawl plan --simulate --namespace shop")).toContain(plan);
  });
});
