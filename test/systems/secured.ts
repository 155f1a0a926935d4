// How each gated example gets TLS, and a password that only the profile's parameters lead to.
import { execFileSync } from "node:child_process";
import { loadImage } from "../support/node/images.ts";
import { mongodb } from "./mongodb.ts";
import type { Site } from "./site.ts";

const [CERT, KEY, BOTH, PASSWORD_FILE] = ["crt", "key", "pem", "password"].map((name) => `/secured/${name}`);
/** With what a shell, a URL or a header would trip over. */
const PASSWORD = "it's $a:b@c/d `e`";

interface Secured {
  /** The profile's parameters. */
  with: object;
  /** More files for /secured. */
  files?: Record<string, string>;
  /** Runs once the system is up. */
  lock?(): Promise<unknown>;
}

/** Replaces text wherever the manifests have it. */
function replace(site: Site, from: string | RegExp, to: string) {
  for (const [file, objects] of Object.entries(site.files)) {
    const edit = (_key, value) => (typeof value === "string" ? value.replaceAll(from, to) : value);
    site.files[file] = JSON.parse(JSON.stringify(objects), edit);
  }
}

function probePort({ pod }: Site, port: number) {
  pod.containers[0].readinessProbe = { tcpSocket: { port }, periodSeconds: 1 };
}

const REDIS_TLS = `tls-cert-file ${CERT}\ntls-key-file ${KEY}\ntls-ca-cert-file ${CERT}\ntls-replication yes\nport 0\n`;

/** The example's own scripts get a client that logs in, and the container loses the variable that the hooks would use. */
function redis(site: Site, program: string): Secured {
  const flags = ["--tls", "--cert", CERT, "--key", KEY, "--cacert", CERT];
  site.manifest("Secret", site.system.workload).stringData.password = PASSWORD;
  replace(site, program, "/secured/cli");
  replace(site, "REDISCLI_AUTH", "FOR_SCRIPTS");
  const cli = `#!/bin/sh\nREDISCLI_AUTH=$FOR_SCRIPTS exec ${program} ${flags.join(" ")} "$@"\n`;
  return { with: { flags, passwordFile: PASSWORD_FILE }, files: { cli } };
}

const SECURE: Record<string, (site: Site) => Secured | Promise<Secured>> = {
  async etcd(site) {
    replace(site, /(client-urls: http):/g, "$1s:");
    const security = `{cert-file: ${CERT}, key-file: ${KEY}, trusted-ca-file: ${CERT}}`;
    replace(site, "pre-vote:", `client-transport-security: ${security}\npre-vote:`);
    probePort(site, 2379);
    // With a shell, as Bitnami's image has.
    site.pod.containers[0].image = "localhost/etcd:shell";
    await loadImage(site.cluster.dir, { ...site.system.image, names: ["localhost/etcd:shell"], debian: [] });
    const flags = [`--cacert=${CERT}`, `--cert=${CERT}`, `--key=${KEY}`];
    const etcdctl = (...words: string[]) => site.exec("etcd-0", "etcdctl", ...flags, ...words);
    return {
      with: { flags, passwordFile: PASSWORD_FILE },
      async lock() {
        await etcdctl("user", "add", "root", `--new-user-password=${PASSWORD}`);
        await etcdctl("auth", "enable");
      },
    };
  },

  patroni(site) {
    const files = `  certfile: ${CERT}\n  keyfile: ${KEY}\n`;
    const api = `restapi:\n${files}  cafile: ${CERT}\n  verify_client: required\n`;
    // Members are reached by their addresses, which the certificate cannot name.
    replace(site, "restapi:\n", `ctl:\n${files}  insecure: true\n${api}`);
    replace(site, "local all all trust", "local all all scram-sha-256");
    site.manifest("Secret", "postgres-passwords").stringData.PATRONI_SUPERUSER_PASSWORD = PASSWORD;
    probePort(site, 5432);
    return { with: { passwordVariable: "UNSET", passwordFile: PASSWORD_FILE } };
  },

  valkey(site) {
    site.manifest("ConfigMap", "valkey").data["valkey.conf"] += `${REDIS_TLS}tls-port 6379\ntls-cluster yes\n`;
    return redis(site, "valkey-cli");
  },

  sentinel(site) {
    replace(site, "dir /data\n", `$&${REDIS_TLS}tls-port 6379\n`);
    replace(site, "sentinel myid", `${REDIS_TLS}tls-port 26379\n$&`);
    return redis(site, "redis-cli");
  },

  // The tools speak to a node as another node does, so they are told of TLS in the same way.
  rabbitmq(site) {
    for (const variable of site.pod.containers[0].env.filter(({ name }) => name.endsWith("_ERL_ARGS")))
      variable.value += " -proto_dist inet_tls -ssl_dist_optfile /secured/nodes";
    const side = (name: string) => `{${name}, [{certfile, "${CERT}"}, {keyfile, "${KEY}"}, {verify, verify_none}]}`;
    return { with: {}, files: { nodes: `[${side("server")}, ${side("client")}].\n` } };
  },

  mongodb(site) {
    const options = `tls=true&tlsCAFile=${CERT}&tlsCertificateKeyFile=${BOTH}`;
    site.manifest("Secret", "mongodb").stringData.password = PASSWORD;
    replace(site, "authSource=local", `$&&${options}`);
    const [container] = site.pod.containers;
    container.args.push("--tlsMode=requireTLS", `--tlsCAFile=${CERT}`, `--tlsCertificateKeyFile=${BOTH}`);
    container.env = container.env.filter(({ name }) => name !== "MONGO_INITDB_ROOT_PASSWORD");
    container.env.push({ name: "MONGO_INITDB_ROOT_PASSWORD_FILE", value: PASSWORD_FILE });
    return { with: { options } };
  },

  vault(site) {
    replace(site, "http://", "https://");
    replace(site, "tls_disable = true", `tls_cert_file = "${CERT}"\n tls_key_file = "${KEY}"`);
    replace(site, / }$(?<=retry_join.*)/gm, `, leader_ca_cert_file = "${CERT}" }`);
    const [{ env, readinessProbe }] = site.pod.containers;
    const valueFrom = { secretKeyRef: { name: "vault-pawl", key: "token" } };
    env.push({ name: "VAULT_CACERT", value: CERT }, { name: "FOR_PAWL", valueFrom });
    readinessProbe.httpGet.scheme = "HTTPS";
    site.scheme = "https";
    return { with: { tokenVariable: "FOR_PAWL" } };
  },

  // The stand-in has no security plugin, so a proxy in each Pod demands TLS and the password.
  async opensearch(site) {
    await loadImage(site.cluster.dir, mongodb.image);
    const proxy = `
      const [fs, http, https] = ["fs", "http", "https"].map(require);
      const login = "Basic " + btoa("admin:" + fs.readFileSync("${PASSWORD_FILE}", "utf8").trimEnd());
      https.createServer({ cert: fs.readFileSync("${CERT}"), key: fs.readFileSync("${KEY}") }, (request, response) => {
        if (request.headers.authorization !== login) return response.writeHead(401).end("Unauthorized");
        const { method, headers, url: path } = request;
        const answer = (from) => from.pipe(response.writeHead(from.statusCode));
        request.pipe(http.request({ host: "127.0.0.1", port: 9200, method, headers, path }, answer).on("error", () => response.destroy()));
      }).listen(9443);
      process.on("SIGTERM", process.exit);`;
    site.pod.containers.push({ name: "proxy", image: mongodb.image.names[0], command: ["node", "-e", proxy] });
    return { with: { url: "https://localhost:9443", flags: ["--cacert", CERT], passwordFile: PASSWORD_FILE } };
  },
};

/** Edits the manifests, and gives every container the folder /secured. */
export async function secure(site: Site): Promise<Secured> {
  const { profile, workload } = site.system;
  const secured = await SECURE[profile](site);
  const hosts = [
    "localhost",
    `*.${workload}.${site.namespace}.svc`,
    ...[0, 1, 2].map((n) => `${workload}-${n}.${workload}`),
  ];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /O=test -keyout - -addext".split(" ");
  const names = `subjectAltName=IP:127.0.0.1,${hosts.map((host) => `DNS:${host}`).join()}`;
  const pem = execFileSync("openssl", [...request, names], { encoding: "utf8", stdio: "pipe" });
  const [key, crt] = pem.split(/(?=-----BEGIN)/);
  const stringData = { key, crt, pem, password: `${PASSWORD}\n`, ...secured.files };
  site.files["secured.yaml"] = [{ apiVersion: "v1", kind: "Secret", metadata: { name: "secured" }, stringData }];
  for (const { spec: pod } of Object.values(site.files).flatMap((all) =>
    all.flatMap(({ spec }) => spec?.template ?? []),
  )) {
    pod.volumes = [...(pod.volumes ?? []), { name: "secured", secret: { secretName: "secured", defaultMode: 0o755 } }];
    for (const container of [...(pod.initContainers ?? []), ...pod.containers])
      container.volumeMounts = [...(container.volumeMounts ?? []), { name: "secured", mountPath: "/secured" }];
  }
  site.spec.profile = { name: profile, with: secured.with };
  return secured;
}
