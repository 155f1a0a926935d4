import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { git } from "../git.ts";
import { configMap, database } from "../manifests/shop.ts";
import { random } from "../simulation/random.ts";
import { modelSite, testRepository } from "../sites/model-site.ts";

const DB = "prod/db.yaml";

/** In block style, so that each field has a line to lose. */
function workload(name: string, spec: object): string {
  const manifest = parse(database({ name }));
  const volumeRetention = { whenScaled: "Delete", whenDeleted: "Delete" };
  const { rollout: _rollout, replicas: _replicas, ...rest } = manifest.spec;
  return stringify({ ...manifest, spec: { ...spec, instanceManagementPolicy: "Parallel", volumeRetention, ...rest } });
}

/** A repository with some history, a second environment in a folder and on a branch, and an old consent. */
function soundHistory(repo, dice) {
  const replicas = dice.pick([2, 3, 13]);
  const pools = [{ name: "hot", replicas: dice.between(2, 3) }];
  const last = dice.pick([{ replicas, pools }, { replicas: 0, pools }, { replicas }, { replicas, stopped: true }]);
  const environment = (folder: string, spec: object) => ({
    [`${folder}/db.yaml`]: workload("db", spec),
    [`${folder}/settings.yaml`]: configMap("settings"),
  });
  const commits = [
    repo.commit({ ...environment("prod", {}), "prod/old.yaml": configMap("old") }),
    repo.commit({ "prod/cache/cache.yaml": workload("cache", { replicas: 1 }) }),
    repo.commit({ "prod/old.yaml": null }, "Tidy up\n\nPawl-Allow-Prune: true"),
    repo.commit(environment("staging", { replicas: 1 })),
    repo.commit({ [DB]: workload("db", { ...last, stopped: undefined }) }),
  ];
  git(repo.work, "checkout", "-q", "-b", "trial");
  repo.commit({ [DB]: workload("db", { replicas: 1 }), "prod/cache": null }, "Shrink\n\nPawl-Allow-Prune: true");
  git(repo.work, "checkout", "-q", "main");
  return { commits, last };
}

/** Each makes one mistake and names it. */
function slipsIn({ repo, settings }, commits: string[], dice) {
  const text = (file: string) => readFileSync(join(repo.work, file), "utf8");
  const anyFile = () => dice.pick([DB, DB, "prod/cache/cache.yaml", "prod/settings.yaml"]);
  const loseLines = (file: string, from: number, count: number) => {
    const lines = text(file).split("\n");
    const lost = lines.splice(from, count);
    repo.commit({ [file]: lines.join("\n") });
    return `${file} loses ${JSON.stringify(lost)}`;
  };
  return {
    // The counts and pools stand in the first lines of the spec.
    "lose a count": () => loseLines(DB, dice.between(5, 8), dice.pick([1, 1, 3])),
    "lose a line": (file = anyFile()) => loseLines(file, dice.below(text(file).split("\n").length), 1),
    "lose a digit": () => repo.commit({ [DB]: text(DB).replace(/(replicas: \d)\d/, "$1") }),
    "rename a file": (file = anyFile()) => repo.commit({ [file]: null, [`${file}.bak`]: text(file) }) && file,
    "empty a file": (file = anyFile()) => repo.commit({ [file]: "" }) && file,
    "revert a commit": (commit = dice.pick(commits)) => {
      git(repo.work, "revert", "--no-commit", "--strategy=ort", "-Xtheirs", commit);
      return repo.commit({}, `Revert ${commit}`) && commits.indexOf(commit);
    },
    "change a flag": () => {
      const flags = [{ path: "staging" }, { path: "prod/cache" }, { branch: "trial" }, { namespace: "other" }];
      const flag = dice.pick(flags);
      Object.assign(settings, flag);
      return JSON.stringify(flag);
    },
    "swap the repository": () => {
      const other = testRepository();
      other.commit(
        { [DB]: workload("db", { replicas: 1 }), "prod/settings.yaml": configMap("settings") },
        "Start\n\nPawl-Allow-Prune: true",
      );
      settings.repo = other.bare;
    },
  };
}

function boundClaims({ state }) {
  return Object.values(state.workloads).flatMap(({ name: owner, claims, record }) =>
    Object.values(claims).flatMap(({ uid, bound, terminating, instance }) =>
      bound && !terminating
        ? { uid, owner, instance, pool: record.instances.find(({ name }) => name === instance).pool }
        : [],
    ),
  );
}

/** Whether the file, read without pawl, asks in so many words for a modest scale-in that takes these claims. */
function isAskedFor(file: string, lost, before): boolean {
  const { spec } = parse(file);
  const written = (pool: string) => (pool === "" ? spec : spec.pools?.find(({ name }) => name === pool))?.replicas;
  const all = before.filter(({ owner }) => owner === "db");
  const left = (pool: string) => all.filter((claim) => claim.pool === pool && !lost.includes(claim)).length;
  const modest = lost.length <= 10 || lost.length * 2 <= all.length;
  return modest && lost.every(({ owner, pool }) => owner === "db" && written(pool) === left(pool));
}

/** Deploys a sound repository, and then makes each kind of slip `rounds` times, always from that state. */
export async function checkSlips(seed: number, rounds: number): Promise<{ held: number }> {
  const dice = random(seed);
  const site = modelSite();
  const { repo, settings, model, run } = site;
  settings.path = "prod";
  const { commits, last } = soundHistory(repo, dice);
  expect((await run()).exitCode).toBe(0);
  if (last.stopped) commits.push(repo.commit({ [DB]: workload("db", last) }));
  expect((await run()).exitCode).toBe(0);
  const sound = { state: structuredClone(model.state), settings: { ...settings, branch: undefined } };
  const before = boundClaims(model);
  expect(before.length).toBeGreaterThan(2);

  let held = 0;
  for (let round = 0; round < rounds; round++) {
    for (const [kind, slip] of Object.entries(slipsIn(site, commits.slice(1), dice))) {
      const story = `seed ${seed}, ${kind}: ${slip()}`;
      const result = await run().catch((error) => void expect(error.message, story).toContain("another repository"));
      if (result?.status.diagnostics.some(({ code }) => code === "PruneHeld")) held++;
      const left = new Set(boundClaims(model).map(({ uid }) => uid));
      const lost = before.filter(({ uid }) => !left.has(uid));
      if (lost.length > 0) {
        expect(settings, story).toEqual(sound.settings);
        expect(
          isAskedFor(repo.file("main", DB), lost, before),
          `${story} deletes ${lost.map(({ instance }) => instance)}`,
        ).toBe(true);
      }
      git(repo.work, "reset", "-q", "--hard", commits.at(-1));
      repo.push();
      Object.assign(model.state, structuredClone(sound.state));
      Object.assign(settings, sound.settings);
    }
  }
  return { held };
}
