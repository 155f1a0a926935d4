import { at, isReady, type TestCluster } from "../cluster/index.ts";
import { HOOKS } from "../faults/members.ts";
import { STORIES } from "../faults/stories.ts";
import { configMap, database, operation, shop } from "../manifests/shop.ts";

const secret = (value: string) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {word: ${value}}\n`;

/** An address of its own might be taken in the cluster that it is restored to. */
const SERVICE = shop()["service.yaml"].replace("spec: {", "spec: {clusterIP: None, ");

const withSecret = (image: string) =>
  database({ image, replicas: 2, extra: HOOKS.roles }).replace("envFrom: [", "envFrom: [{secretRef: {name: login}}, ");

const TAKEOVER = STORIES["the takeover of a StatefulSet"];
const PAUSE = STORIES["a pause and drain"].before;

/** The same goes for a Pod's address, by which an HTTP hook finds it. */
const byExec = (text: string) =>
  text.replace(/http: {.*path: \/(\w+).*?}/g, 'exec: {command: [$1, "$$(PAWL_INSTANCE)"]}');

/** Keeps the next Pod of this instance from turning Ready, and tells when it is there. */
async function holdNextPod(cluster: TestCluster, namespace: string, name: string) {
  const { uid } = (await cluster.api.get(at("pods", namespace, name))).metadata;
  await cluster.setPod(namespace, uid, { ready: true });
  await cluster.setPod(namespace, name, { ready: false });
  return async () => {
    const pod = await cluster.api.get(at("pods", namespace, name));
    return pod.metadata.uid !== uid && pod.status.phase === "Running" && !isReady(pod);
  };
}

/**
 * The moments at which a release is stopped and all that it has stored is kept. Each commit of `deployed` is carried to
 * its end, and `change` as far as `hold` lets it go.
 */
export const SCENES = {
  /** An Operation has grown it to three. db-1 has moved, db-0 is starting, and the leader db-2 has yet to go. */
  rollout: {
    deployed: [
      { ...shop(), "service.yaml": SERVICE, "db.yaml": withSecret("db:1"), "login.yaml": secret("first") },
      { "grow.yaml": operation("grow", "type: HorizontalScaling, replicas: 3") },
    ],
    change: {
      "db.yaml": withSecret("db:2"),
      "settings.yaml": configMap("settings", "two"),
      "login.yaml": secret("second"),
    },
    hold: (cluster, namespace) => holdNextPod(cluster, namespace, "db-0-0"),
  },
  /** Four shrink to two. db-3 has been told to leave, and has not finished. */
  drain: {
    deployed: [{ ...STORIES["a decommission"].before, "service.yaml": SERVICE }],
    change: STORIES["a decommission"].change,
    async hold(cluster, namespace) {
      await cluster.serveHooks(namespace, () => "member");
      const record = async () => (await cluster.api.get(at("configmaps", namespace, "pawl-record-db"))).data;
      return async () => JSON.parse((await record())["record.json"]).slot?.decommission.accepted;
    },
  },
  /** The producer is scaled to nothing and the consumer paused. db-1 is starting, and db-0 has yet to go. */
  pause: {
    deployed: [{ ...PAUSE, "service.yaml": SERVICE, "consumer.yaml": byExec(PAUSE["consumer.yaml"]) }],
    change: STORIES["a pause and drain"].change,
    hold: (cluster, namespace) => holdNextPod(cluster, namespace, "db-1-0"),
  },
  /** A StatefulSet that pawl has taken over. db-2 has moved, db-1 is starting, and the leader db-0 has yet to go. */
  takeover: {
    deployed: [TAKEOVER.before, TAKEOVER.change],
    change: STORIES["a StatefulSet's rollout"].change,
    hold: (cluster, namespace) => holdNextPod(cluster, namespace, "db-1"),
  },
};
