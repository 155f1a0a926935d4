import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { basename, join } from "node:path";
import { startDaemon } from "../daemon.ts";
import { scratch } from "../pawl.ts";
import { listen } from "./listen.ts";

export const LOGIN = { user: "reader", password: "open-sesame" };

/** A chart repository on loopback that serves the files of `folder` over TLS, to those who log in. */
export async function startChartRepository(folder: string) {
  const tls = scratch("tls");
  const [key, certificate] = [join(tls, "key.pem"), join(tls, "certificate.pem")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=charts -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "pipe" });
  const server = createServer(
    { key: readFileSync(key), cert: readFileSync(certificate) },
    ({ url, headers }, response) => {
      const file = join(folder, basename(url));
      if (headers.authorization !== `Basic ${btoa(`${LOGIN.user}:${LOGIN.password}`)}`) response.writeHead(401).end();
      else if (existsSync(file)) response.end(readFileSync(file));
      else response.writeHead(404).end();
    },
  );
  const { port, close } = await listen(server);
  return { url: `https://127.0.0.1:${port}/charts`, certificate, stop: close };
}

/** The registry takes only bcrypt. This is `LOGIN.password`. */
const PASSWORD_HASH = "$2b$04$Ztnfk9U1xQuGMKvLeUHe5O1ickqDIo8dYrFkX1hUqegANJ4KL52IK";

/** The real OCI registry, on loopback and with a login. */
export async function startRegistry() {
  const folder = scratch("registry");
  const [settings, users] = [join(folder, "settings.json"), join(folder, "users")];
  writeFileSync(users, `${LOGIN.user}:${PASSWORD_HASH}\n`);
  const storage = { filesystem: { rootdirectory: join(folder, "data") } };
  const auth = { htpasswd: { realm: "charts", path: users } };
  writeFileSync(settings, JSON.stringify({ version: "0.1", storage, auth, http: { addr: "127.0.0.1:0" } }));
  const log = join(folder, "log");
  const registry = startDaemon("docker-registry", ["serve", settings], log);
  const address = () => /listening on ([\d.:]+)/.exec(readFileSync(log, "utf8"))?.[1];
  await registry.ready(address);
  return { host: address(), stop: registry.stop };
}
