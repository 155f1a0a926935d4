import { connect } from "../../../src/kubernetes/index.ts";
import { sharedCluster, until } from "../../support/cluster/index.ts";

export const plane = sharedCluster();

export const TEMPLATE = { spec: { containers: [{ name: "db", image: "db:1" }] } };
export const container = (extra) => ({ spec: { containers: [{ ...TEMPLATE.spec.containers[0], ...extra }] } });
export const VOLUME = {
  metadata: { name: "data" },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
};

export const RECORD = {
  version: 1,
  naming: "Flat",
  retention: { whenScaled: "Retain", whenDeleted: "Retain" },
  probes: {},
  declared: "d1",
  targets: [],
  revisions: {},
  instances: [],
  overrides: [],
  operations: [],
  finished: [],
};

/** As much of a Workload as observing it takes. */
export function declared(namespace, { template = TEMPLATE, volumes = [], mode = "Spread", ...rest } = {}) {
  const pools = [{ name: "", template, volumes, placement: { mode, onePerNode: false, spreads: [] } }];
  return { namespace, name: "db", minReadySeconds: 0, hooks: {}, pools, ...rest };
}

export function desiring(workloads, rest = {}) {
  return { workloads, operations: [], objects: [], policy: { drift: "correct", allowPrune: false }, ...rest };
}

export function setChange(ordinal, { template = TEMPLATE, volumes = [], configs = [], stamp = {}, ...rest } = {}) {
  return {
    type: "ApplySet",
    instance: `db-${ordinal}`,
    stamp: { ordinal, pool: "", naming: "Flat", revision: "r1", ...stamp },
    start: { peers: "db-0,db-1", bootstrap: "new" },
    blueprint: { template, volumes, configs },
    replicas: 1,
    ...rest,
  };
}

/** The adapter, connected for the Workload `db` of a namespace of its own, and closed with the test. */
export async function adapter({ onTestFinished }, { box = undefined, on = plane, workload = {}, ...options } = {}) {
  const sandbox = box ?? (await on.sandbox("adapter"));
  const { namespace, kubeconfig } = sandbox;
  const cluster = await connect({ kubeconfig, source: "ours", stateNamespace: namespace, watch: true, ...options });
  onTestFinished(() => cluster.close());
  const desired = desiring([declared(namespace, workload)]);
  const perform = (change) => cluster.perform({ workload: { namespace, name: "db" }, ...change });
  const observe = async () => (await cluster.observe(desired)).workloads[`${namespace}/db`];
  const must = async (change) => {
    const outcome = await perform(change);
    if (outcome.status !== "done") throw new Error(`${change.type}: ${outcome.status}: ${outcome.output}`);
  };
  /** The first observation of which `test` holds. */
  const seen = (what, test) =>
    until(what, async () => {
      const observed = await observe();
      return test(observed) && observed;
    });
  const start = async (ordinal, design = {}) => {
    await must(setChange(ordinal, design));
    const name = `db-${ordinal}`;
    return seen(`${name} to be Ready`, ({ pods, sets }) => pods[name].readySince && sets[name].settled);
  };
  return { ...sandbox, sandbox, cluster, desired, perform, must, observe, seen, start };
}
