import { createHmac } from "node:crypto";

/** The manifests that the command's tests deploy: a Workload with a volume, its ConfigMap and a Service. */
export function database({ name = "db", image = "db:1", replicas = 3, deadline = 120, extra = "" } = {}): string {
  return `apiVersion: pawl.dev/v1
kind: Workload
metadata: {name: ${name}}
spec:
  replicas: ${replicas}
  rollout: {progressDeadlineSeconds: ${deadline}}
  template:
    spec:
      containers:
        - name: db
          image: ${image}
          envFrom: [{configMapRef: {name: settings}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
${extra}`;
}

export function configMap(name: string, value = "one"): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {value: ${value}}\n`;
}

export function shop(options?: Parameters<typeof database>[0]): Record<string, string> {
  return {
    "db.yaml": database(options),
    "settings.yaml": configMap("settings"),
    "service.yaml": `apiVersion: v1
kind: Service
metadata: {name: db}
spec: {selector: {pawl.dev/workload: db}, ports: [{port: 5432}]}
`,
  };
}

export const INVALID = "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n";

export function operation(name: string, spec: string): string {
  return `apiVersion: pawl.dev/v1\nkind: Operation\nmetadata: {name: ${name}}\nspec: {workload: db, ${spec}}\n`;
}

/** `Replace db-2`, for the steps of a plan or a status. */
export function told(steps: readonly { action: string; instance?: string | null; kind: string; name: string }[]) {
  return steps.map(({ action, instance, kind, name }) => `${action} ${instance ?? `${kind}/${name}`}`);
}

export function signed(secret: string, body = "{}"): RequestInit {
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  return { method: "POST", body, headers: { "x-hub-signature-256": signature } };
}
