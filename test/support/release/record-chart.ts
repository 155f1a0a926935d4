// Records what a release stores of two Charts, for test/cluster/render/earlier-pawl.test.ts:
// tsx record-chart.ts <its dist/pawl.js>, with helm, sops and age-keygen on PATH.
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { at, startCluster } from "../cluster/index.ts";
import { TestRepository } from "../git.ts";
import { ROOT } from "../pawl.ts";
import { backUp, createNamespace, flagsFor } from "./backup.ts";

const DATABASE = `{{- $old := (lookup "v1" "Secret" .Release.Namespace "db").data | default dict }}
{{- $password := get $old "password" | b64dec | default (randAlphaNum 16) }}
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: {{ $password }}
  url: sql://app:{{ $password }}@db
  login: {{ htpasswd "app" .Values.token }}
  ca.crt: {{ (genCA "db" 30).Cert | quote }}
`;

const SERVER = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations:
        checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      containers:
        - name: db
          image: db:1
          args: [--token, {{ .Values.token }}, --id={{ randAlphaNum 10 }}]
          envFrom: [{secretRef: {name: db}}]
          env: [{name: STATE, value: {{ ternary "new" "existing" .Release.IsInstall }}}]
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "post-install,post-upgrade", helm.sh/hook-delete-policy: hook-succeeded}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job:1}]}}}
`;

/** Version 0.2 left out its API key, and kept the old host in its URL. */
const CLIENT = `apiVersion: v1
kind: Secret
metadata: {name: client}
stringData:
  url: sql://app:{{ randAlphaNum 12 }}@{{ .Values.host }}
  {{- with (lookup "v1" "Secret" .Release.Namespace "outside").data }}
  api-key: {{ .key | b64dec }}
  {{- end }}
`;

const manifest = (kind, name, spec) =>
  `${JSON.stringify({ apiVersion: "pawl.dev/v1", kind, metadata: { name }, spec })}\n`;
const metadata = (name) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;

const [command] = process.argv.slice(2);
const version = execFileSync(process.execPath, [command, "--version"], { encoding: "utf8" }).trim();
const [namespace, folder] = [
  `charts-${version.replaceAll(".", "-")}`,
  join(ROOT, "test/fixtures/formats", `charts-${version}`),
];
const identity = execFileSync("age-keygen", { encoding: "utf8", stdio: "pipe" });
const plain = join(mkdtempSync(join(tmpdir(), "pawl-record-")), "secrets.yaml");
writeFileSync(plain, "token: an-encrypted-token\n");

const [cluster, repo] = [await startCluster(), new TestRepository()];
const reconcile = () =>
  promisify(execFile)(
    process.execPath,
    [command, "reconcile", ...flagsFor(cluster, namespace, repo), "--cache-dir", join(repo.root, "cache")],
    { env: { ...process.env, SOPS_AGE_KEY: identity } },
  );
try {
  await createNamespace(cluster.api, namespace);
  await cluster.api.create(at("secrets", namespace), {
    metadata: { name: "outside" },
    stringData: { key: "an-api-key" },
  });
  repo.commit({
    "database/Chart.yaml": metadata("database"),
    "database/templates/secret.yaml": DATABASE,
    "database/templates/server.yaml": SERVER,
    "client/Chart.yaml": metadata("client"),
    "client/templates/secret.yaml": CLIENT,
    "secrets.yaml": execFileSync("sops", ["encrypt", "--age", /age1\w+/.exec(identity)[0], plain]),
    "values.yaml": "replicas: 2\n",
    "db.yaml": manifest("Chart", "db", { path: "database", valuesFiles: ["values.yaml", "secrets.yaml"] }),
    "gate.yaml": manifest("Workload", "db", { statefulSet: "db" }),
    "client.yaml": manifest("Chart", "client", { path: "client", values: { host: "old.example" } }),
  });
  await reconcile();
  repo.commit({ "client.yaml": manifest("Chart", "client", { path: "client", values: { host: "new.example" } }) });
  await reconcile();
  await backUp(cluster, namespace, repo, folder);
  writeFileSync(
    join(folder, "age-key.txt"),
    `# It opens this fixture's one made-up value, and nothing else.\n${identity}`,
  );
} finally {
  repo.remove();
  await cluster.stop();
}
process.exit();
