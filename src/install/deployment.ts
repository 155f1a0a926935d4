import { toYaml } from "../manifest/read/yaml.ts";
import type { Account } from "./roles.ts";

/** Where the daemon finds the files of the Secret `<name>-files`. */
const FILES = "/etc/pawl";
export const SSH_FILES = ["ssh-key", "known_hosts"] as const;

export interface Daemon extends Account {
  readonly image: string;
  readonly overSsh: boolean;
  /** An absent value is the flag's default. */
  readonly variables: Readonly<Record<string, string | undefined>>;
}

/** Two replicas that meet the `restricted` Pod Security Standard, and a Service for the webhook and the metrics. */
export function deploymentText({ name, namespace, image, overSsh, variables }: Daemon): string {
  const [key, hosts] = SSH_FILES.map((file) => `${FILES}/${file}`);
  const ssh = overSsh ? `ssh -i ${key} -o IdentitiesOnly=yes -o UserKnownHostsFile=${hosts}` : undefined;
  const env = Object.entries({ ...variables, PAWL_LISTEN: "0.0.0.0:8080", HOME: "/home/pawl", GIT_SSH_COMMAND: ssh })
    .filter((entry): entry is [string, string] => entry[1] !== undefined)
    // Kubernetes would take $(NAME) for another variable.
    .map(
      ([variable, value]) => `            - ${toYaml({ name: variable, value: value.replaceAll("$", "$$$$") }, true)}`,
    );
  const labels = `{app.kubernetes.io/name: pawl, app.kubernetes.io/instance: ${name}}`;
  const metadata = toYaml({ name, namespace }, true);
  return `apiVersion: apps/v1
kind: Deployment
metadata: ${metadata}spec:
  # One holds the Lease, and the other stands by.
  replicas: 2
  selector:
    matchLabels: ${labels}
  template:
    metadata:
      labels: ${labels}
    spec:
      serviceAccountName: ${name}
      # The Service below would otherwise add variables named PAWL_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: ${labels}
      containers:
        - name: pawl
          image: ${toYaml(image)}          args: [run]
          env:
${env.join("")}          # Each key of this Secret is a variable: PAWL_GIT_TOKEN, PAWL_WEBHOOK_SECRET, PAWL_NOTIFY_URL, SOPS_AGE_KEY.
          envFrom:
            - secretRef: {name: ${name}, optional: ${overSsh}}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {port: http, path: /readyz}
          livenessProbe:
            httpGet: {port: http, path: /healthz}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /home/pawl}
            - {name: tmp, mountPath: /tmp}
            - {name: files, mountPath: ${FILES}, readOnly: true}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        # For an ssh key and known_hosts, or a private CA's certificate.
        - name: files
          secret: {secretName: ${name}-files, optional: ${!overSsh}, defaultMode: 288}
---
apiVersion: v1
kind: Service
metadata: ${metadata}spec:
  selector: ${labels}
  ports:
    - {name: http, port: 80, targetPort: http}
`;
}
