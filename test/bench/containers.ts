import { startContainerCluster } from "../support/node/index.ts";
import { gatedSet, statefulSet, workload, yaml } from "./manifests.ts";
import { against, atMost, inTurns } from "./measure.ts";
import { benchCluster, type Defer } from "./project.ts";

const REPLICAS = 5;
const IMAGES = ["busybox:1.36", "busybox:1.37"];

// It ends at once when asked to, and has no probe: every second spent waiting would bring the ratio closer to 1.
const podOf = (image: string) => ({
  containers: [{ name: "main", image, command: ["sh", "-c", "trap exit TERM; sleep 365d & wait"] }],
});

export default async function containers(defer: Defer) {
  const { project: projectOf } = await benchCluster(defer, startContainerCluster);
  const rollout = async (objectsOf, apply) => {
    const project = await projectOf({});
    let version = 0;
    return () => {
      const image = IMAGES[version++ % IMAGES.length];
      project.repository.commit({
        "web.yaml": yaml(...[objectsOf("web", podOf(image), { replicas: REPLICAS })].flat()),
      });
      return project.untilReady(REPLICAS, image, () => apply(project));
    };
  };
  const sides = [
    await rollout(workload, (project) => project.pawl(["reconcile"])),
    await rollout(gatedSet, (project) => project.pawl(["reconcile"])),
    await rollout(statefulSet, (project) => project.kubectl("apply")),
  ];
  await Promise.all(sides.map((create) => create()));
  const [ours, gated, theirs] = await inTurns(3, ...sides);
  atMost(
    1.2,
    `a rollout of ${REPLICAS} real containers, against a stock StatefulSet`,
    ours / theirs,
    against(ours, theirs),
  );
  atMost(1.15, "the same in a StatefulSet that pawl gates", gated / theirs, against(gated, theirs));
}
