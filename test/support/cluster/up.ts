import { startContainerCluster } from "../node/index.ts";
import { MissingTools } from "../tools.ts";
import { startCluster } from "./index.ts";

const tier = process.argv.includes("--containers")
  ? {
      start: startContainerCluster,
      nodes: "one Node that runs real containers",
      tests: (dir) => `TEST_CONTAINERS_DIR=${dir} npm run test:containers`,
    }
  : {
      start: startCluster,
      nodes: "three Nodes whose Pods turn Ready without running anything",
      tests: (dir) => `TEST_CLUSTER_DIR=${dir} npm run test:cluster`,
    };

const cluster = await tier.start().catch((error) => {
  if (!(error instanceof MissingTools)) throw error;
  console.error(`${error.message}\nSee docs/testing.md.`);
  process.exit(1);
});

console.log(`A real control plane is up, with ${tier.nodes}.

  export KUBECONFIG=${cluster.kubeconfig}
  ${cluster.tools.kubectl} get nodes

To run tests against it instead of starting another:

  ${tier.tests(cluster.dir)}

Ctrl-C stops it and removes its files.`);

// A terminal and npm may each send the signal.
await new Promise((stopped) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stopped);
});
await cluster.stop();
process.exit();
