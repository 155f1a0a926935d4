import { expect } from "vitest";
import { sharedCluster } from "../cluster/index.ts";
import { databaseChart } from "../manifests/database-chart.ts";
import { plainProject } from "../sites/plain-project.ts";

const release = (values: string) =>
  `apiVersion: pawl.dev/v1\nkind: Chart\nmetadata:\n  name: db\nspec:\n  path: database\n  valuesFiles:\n${values}`;
const WORKLOAD = "apiVersion: pawl.dev/v1\nkind: Workload\nmetadata:\n  name: db\nspec:\n  statefulSet: db\n";
const AUTH = "auth:\n  enabled: true\n  secretName: auth\n  user: app\n";

const server = (replicas: number) => `apiVersion: v1
kind: Service
metadata:
  name: db
spec: {clusterIP: None, selector: {app: db}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: ${replicas}
  serviceName: db
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - name: db
          image: db:1
          envFrom: [{secretRef: {name: db-auth}}]
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`;

const passwordOnly = {
  ...databaseChart({ server: false }),
  "release.yaml": release("    - values.yaml\n"),
  "values.yaml": AUTH,
  "workload.yaml": WORKLOAD,
};

/** Three repositories with the same database `db`: three replicas, `whenScaled: Delete`, and generated passwords. */
export const SOURCES = {
  "a Chart": {
    ...databaseChart(),
    "release.yaml": release("    - common.yaml\n    - values.yaml\n"),
    "common.yaml": "replicaCount: 2\n",
    "values.yaml": `mode: ha\nreplicaCount: 3\n${AUTH}`,
    "workload.yaml": WORKLOAD,
  },
  "an overlay": {
    ...passwordOnly,
    "base/kustomization.yaml": "resources:\n  - db.yaml\n",
    "base/db.yaml": server(1),
    "prod/kustomization.yaml":
      "resources:\n  - ../base\npatches:\n  - path: size.yaml\n    target: {kind: StatefulSet, name: db}\n",
    "prod/size.yaml": "- {op: replace, path: /spec/replicas, value: 3}\n",
  },
  "a plain file": { ...passwordOnly, "db.yaml": server(3) },
};

type Files = Record<string, string>;

export interface Slip {
  readonly kind: string;
  readonly told: string;
  readonly files: Files;
}

const recase = (word: string) => (word === word.toLowerCase() ? word.toUpperCase() : word.toLowerCase());

/** What can happen to one line. None of them writes a smaller count. */
const TYPOS: Record<string, (line: string) => string> = {
  "a lost line": () => "",
  "a mistyped key": (line) => line.replace(/\w(\w+:)/, "$1"),
  "a recased key": (line) => line.replace(/\w+(?=:)/, recase),
  "a lost value": (line) => line.replace(/: .+/, ":"),
  "a mistyped value": (line) =>
    line.replace(/(\w)(\W*)$/, (all, last, rest) => (rest === ":" ? all : `${last}x${rest}`)),
  "a recased value": (line) => line.replace(/(?<=: )\w+$/, recase),
};

/** Every single slip in the user's own files, and in the chart that they use. */
export function slipsIn(sound: Files): Slip[] {
  const own = Object.entries(sound).filter(([file]) => !file.startsWith("database/"));
  const typos = own.flatMap(([file, text]) =>
    text.split("\n").flatMap((line, index, lines) =>
      Object.entries(TYPOS).map(([kind, slip]) => ({
        kind,
        told: `${file}: ${JSON.stringify(line)} becomes ${JSON.stringify(slip(line))}`,
        files: { [file]: lines.with(index, slip(line)).join("\n") },
      })),
    ),
  );
  const renamed = Object.fromEntries(own.map(([file, text]) => [file, text.replace(/(?<=: )db\b(?!:)/g, "store")]));
  const server = "database/templates/server.yaml" in sound;
  const versions = [{ replicaCount: 2 }, { mode: "standalone" }, { image: "db:2" }].map((defaults) => ({
    kind: "a chart version",
    told: JSON.stringify(defaults),
    files: databaseChart({ version: "2.0.0", defaults, server }),
  }));
  // The new version reads the user's values under other names, so its own defaults show through.
  const moved = ["replicaCount", "auth.enabled", "auth.user"].map((value) => ({
    kind: "a chart version",
    told: `without ${value}`,
    files: Object.fromEntries(
      Object.entries(
        databaseChart({ version: "2.0.0", defaults: { next: { replicaCount: 1, auth: {} } }, server }),
      ).map(([file, text]) => [file, text.replaceAll(`.Values.${value}`, `.Values.next.${value}`)]),
    ),
  }));
  return [
    ...typos,
    ...own.map(([file]) => ({ kind: "an emptied file", told: file, files: { [file]: "" } })),
    { kind: "a rename", told: "db becomes store", files: renamed },
    ...versions,
    ...moved,
  ].filter(({ files }) => Object.entries(files).some(([file, text]) => text !== sound[file]));
}

/** Deploys the database, and then commits and reverts each slip. Returns how many of them the guard held. */
export async function checkGatedSlips(sound: Files, slips: readonly Slip[], onFinished): Promise<number> {
  const project = await plainProject("slips", onFinished);
  const { repository, api } = project;
  const kept = async () => ({
    claims: (await api.list(project.path("persistentvolumeclaims")))
      .filter(({ metadata }) => metadata.name.startsWith("data-db-") && !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.uid),
    passwords: (await project.get("secrets", "db-auth"))?.data,
    service: (await project.get("services", "db"))?.metadata.uid,
  });
  repository.commit(sound);
  await project.reconcile();
  const before = await kept();
  expect([before.claims.length, Object.keys(before.passwords)]).toEqual([3, ["app", "root"]]);

  let held = 0;
  for (const { kind, told, files } of slips) {
    const watcher = await sharedCluster().watch(project.namespace);
    repository.commit(files);
    // A Pod that cannot start would keep the run waiting for its deadline.
    const { output } = await project.run("reconcile", "--timeout", "15s");
    const story = `${kind}, ${told}\n${output}`;
    if (output.includes("PruneHeld")) held++;
    expect(await kept(), story).toMatchObject(before);

    repository.revert();
    const reverted = await project.run("reconcile", "--timeout", "120s");
    expect(await kept(), story + reverted.output).toMatchObject(before);
    // What the slip has brought into being is guarded in turn, such as a second database.
    if (reverted.code !== 0) expect(reverted.output, story).toContain("PruneHeld");
    if (reverted.code !== 0) await project.reconcile(0, "--allow-prune");
    await watcher.stop();
    expect(await kept(), story + reverted.output).toEqual(before);
    expect(watcher.mostDown("db"), story + reverted.output).toBeLessThan(2);
  }
  return held;
}
