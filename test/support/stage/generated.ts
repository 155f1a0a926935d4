import { at } from "../cluster/api.ts";
import { edit, firstCommit, operation } from "../simulation/generate.ts";
import { random } from "../simulation/random.ts";
import { merge } from "../simulation/repository.ts";
import { Stage } from "./index.ts";

const MOST_DRAWS = 60;

/** The generator's clock is the model's. On a real one its waits are cut short, and its deadlines put far off. */
function inRealTime(patch) {
  const real = { assessSeconds: 1, progressDeadlineSeconds: 600, timeoutSeconds: undefined };
  const adapt = (key, value) => (key in real ? real[key] : key === "minReadySeconds" ? Math.min(value, 1) : value);
  return JSON.parse(JSON.stringify(patch, adapt));
}

/**
 * Takes a seeded repository through `count` changes that have steps, and holds each to both of its plans. A change
 * that the live plan calls blocked is dropped, as a reviewer would; one with no steps goes along with the next.
 */
export async function keepPromises(cluster, seed: number, count: number): Promise<string[][]> {
  const dice = random(seed);
  const stage = await new Stage().open(cluster, `seed-${seed}`);
  const history = [];
  const kept = [];
  try {
    await cluster.api.create(at("volumesnapshots", stage.namespace), {
      apiVersion: "snapshot.storage.k8s.io/v1",
      kind: "VolumeSnapshot",
      metadata: { name: "nightly" },
      status: { readyToUse: true },
    });
    let names = [];
    for (let draw = 0; kept.length < count; draw++) {
      if (draw === MOST_DRAWS) throw new Error(`${draw} draws gave only ${kept.length} changes`);
      const world = { db: stage.documents.db, names };
      const next = () => (dice.chance(0.35) ? { [`op/op-${draw}`]: operation(dice, world) } : edit(dice, world));
      const patch = inRealTime(draw === 0 ? firstCommit(dice) : next());
      // No plan can know that an image will not start.
      if (patch.db?.image === "broken") continue;
      const before = stage.documents;
      if (JSON.stringify(merge(before, patch)) === JSON.stringify(before)) continue;
      stage.commit(patch);
      const live = await stage.plan();
      if (live.verdict.blocked && draw > 0) {
        stage.replace(before);
        continue;
      }
      history.push(JSON.stringify(patch));
      if (live.steps.length === 0) continue;
      const { steps, status } = await stage.keep({ live, offline: await stage.plan("--offline") });
      history.push("(reconciled)");
      names = status.workloads.find(({ name }) => name === "db").instances.map(({ name }) => name);
      kept.push(steps);
    }
    return kept;
  } catch (error) {
    error.message = `Seed ${seed}, after the commits\n${history.join("\n")}\n${error.message}`;
    throw error;
  } finally {
    stage.repo.remove();
    await cluster.api.delete(at("namespaces", "", stage.namespace));
  }
}
