export interface Site {
  readonly action: string;
  readonly branch: string;
  readonly name: string;
  readonly path: string;
}

export function kubeconfigSecret(name: string): string {
  return name === "default" ? "KUBECONFIG" : `KUBECONFIG_${name.toUpperCase().replaceAll("-", "_")}`;
}

export function sampleWorkload(schema: string): string {
  return `# yaml-language-server: $schema=${schema}
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: store
spec:
  # Each instance has its own name and volume: store-0, store-1 and store-2.
  replicas: 3
  template:
    spec:
      containers:
        - name: redis
          image: redis:7.4-alpine
          args: [--appendonly, "yes"]
          ports:
            - containerPort: 6379
          # A rollout moves on only when this passes. Without -e it would pass while the data is still loading.
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
`;
}

const SCHEDULE = `  # GitHub runs a schedule only from the default branch, and in a public repository ends it after 60 idle days.
  schedule:
    - cron: "7,37 * * * *"`;

const LOGIN = `      # For EKS, GKE or AKS, log in here and remove the input kubeconfig. See "Logging in" in pawl's docs/github-action.md.
`;

/** The three workflows, by their paths. */
export function workflows({ action, branch, name, path }: Site): [string, string][] {
  const title = name === "default" ? "pawl" : `pawl-${name}`;
  const step = (before = "") => `    runs-on: ubuntu-latest
    steps:
${before}      # pawl fetches the repository by itself, so there is no checkout.
      - uses: ${action}
        with:
          name: "${name}"
          branch: "${branch}"
          path: "${path}"`;

  const plan = `name: ${title} plan

on:
  pull_request:
    branches: ["${branch}"]
  # A merge queue waits for ever for a required check that this does not start.
  merge_group:
    branches: ["${branch}"]

# The plan is made from the status branch, with no cluster credentials.
permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${title}-plan-\${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  plan:
${step()}
`;

  const reconciling = (job: string, triggers: string) => `name: ${title} ${job}

on:
${triggers}

# Writing to contents is for the status branch.
permissions:
  contents: write
  statuses: write
  # For a cloud's login step.
  # id-token: write

# Every run follows the branch's tip, so a waiting run may give way to a later one. A rollout is never cut short.
concurrency:
  group: ${title}-cluster
  cancel-in-progress: false

jobs:
  ${job}:
${step(LOGIN)}
          kubeconfig: \${{ secrets.${kubeconfigSecret(name)} }}
          timeout: 30m
`;

  return [
    [`.github/workflows/${title}-plan.yml`, plan],
    [
      `.github/workflows/${title}-apply.yml`,
      reconciling("apply", `  push:\n    branches: ["${branch}"]\n  workflow_dispatch:`),
    ],
    [`.github/workflows/${title}-drift.yml`, reconciling("drift", SCHEDULE)],
  ];
}
