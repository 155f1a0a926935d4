import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { listen } from "./listen.ts";

export interface GitServerOptions {
  /** The password that every request must carry. */
  token?: string;
  /** A password that may fetch and not push. */
  readOnlyToken?: string;
  tls?: { key: Buffer; cert: Buffer };
}

export interface ServedRequest {
  method: string;
  url: string;
  authorization?: string;
  /** The size of the answer's body. */
  bytes: number;
}

export interface GitServer {
  /** The origin. A repository in the served folder is at `${url}/origin.git`. */
  url: string;
  requests: ServedRequest[];
  /** Runs before git does. It returns true if it has answered by itself. */
  intercept?: (request: http.IncomingMessage, response: http.ServerResponse) => boolean | Promise<boolean>;
  /** Changes the body of git's answer. */
  alter?: (body: Buffer, request: http.IncomingMessage) => Buffer;
  close(): Promise<void>;
}

/** Serves the bare repositories in a folder through the real `git http-backend`. */
export async function serveGit(root: string, options: GitServerOptions = {}): Promise<GitServer> {
  const handle = async (request: http.IncomingMessage, response: http.ServerResponse) => {
    const { method = "GET", url = "/", headers } = request;
    const served = { method, url, authorization: headers.authorization, bytes: 0 };
    result.requests.push(served);
    if (await result.intercept?.(request, response)) return;

    const password = Buffer.from(headers.authorization?.slice(6) ?? "", "base64")
      .toString()
      .replace(/^[^:]*:/, "");
    const readOnly = password === options.readOnlyToken;
    if (options.token !== undefined && password !== options.token && !readOnly) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    } else if (readOnly && url.includes("git-receive-pack")) {
      response.writeHead(403, { "content-type": "text/plain" }).end("Write access not granted.");
    } else {
      const answer = await runBackend(root, request);
      const { alter } = result;
      async function* counted() {
        for await (const piece of alter ? [alter(await buffer(answer.body), request)] : answer.body) {
          served.bytes += piece.length;
          yield piece;
        }
      }
      await pipeline(counted, response.writeHead(answer.status, answer.headers));
    }
  };
  const handler = (request: http.IncomingMessage, response: http.ServerResponse) =>
    handle(request, response).catch(() => response.destroy());
  const { port, close } = await listen(
    options.tls ? https.createServer(options.tls, handler) : http.createServer(handler),
  );
  const result: GitServer = { url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}`, requests: [], close };
  return result;
}

async function runBackend(root: string, request: http.IncomingMessage) {
  const url = new URL(request.url ?? "/", "http://127.0.0.1");
  const input = await buffer(request);
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "test",
      REQUEST_METHOD: request.method,
      PATH_INFO: decodeURIComponent(url.pathname),
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      HTTP_GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
    },
  });
  backend.stdin.on("error", () => {}).end(input);
  let output = Buffer.alloc(0);
  for await (const piece of backend.stdout.iterator({ destroyOnReturn: false })) {
    output = Buffer.concat([output, piece]);
    if (output.includes("\r\n\r\n")) break;
  }
  const split = output.indexOf("\r\n\r\n");
  const lines = output.toString("latin1", 0, split).split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  async function* body() {
    yield output.subarray(split + 4);
    yield* backend.stdout;
  }
  return { status: Number.parseInt(Status, 10), headers, body: body() };
}

/** A private CA, and a certificate for 127.0.0.1 that it has signed. */
export function issueCertificate(folder: string) {
  const openssl = (args: string) => execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "pipe" });
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
  openssl(`${request} -subj /CN=test-ca -keyout ca.key -out ca.pem`);
  openssl(
    `${request} -subj /CN=git -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key ` +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  );
  return {
    caFile: join(folder, "ca.pem"),
    tls: { key: readFileSync(join(folder, "server.key")), cert: readFileSync(join(folder, "server.pem")) },
  };
}

/** A forward proxy to loopback ports that wants the login `user:secret`, and records where it was asked to go. */
export async function serveProxy() {
  const targets: string[] = [];
  const allowed = (request: http.IncomingMessage) =>
    request.headers["proxy-authorization"] === `Basic ${btoa("user:secret")}`;
  const server = http.createServer((request, response) => {
    if (!allowed(request)) return void response.writeHead(407).end();
    const { host, port, pathname, search } = new URL(request.url ?? "");
    targets.push(host);
    const { method, headers } = request;
    const onward = http.request({ host: "127.0.0.1", port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, client) => {
    client.on("error", () => {});
    if (!allowed(request)) return void client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    targets.push(request.url ?? "");
    const onward = connect(Number(request.url?.split(":")[1]), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(onward).pipe(client);
    });
    onward.on("error", () => client.destroy());
  });
  const { port, close } = await listen(server);
  return { host: `127.0.0.1:${port}`, targets, close };
}

export const SSHD = "/usr/sbin/sshd";

/** The real sshd on loopback, with keys of its own. It is started for each connection, so none is left running. */
export async function serveSsh(folder: string, { protocolVersion = 2 } = {}) {
  const file = (name: string) => join(folder, name);
  for (const key of ["host", "user", "stranger"]) {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  }
  writeFileSync(
    file("sshd_config"),
    `HostKey ${file("host")}\nAuthorizedKeysFile ${file("user.pub")}\nStrictModes no\nUsePAM no\n` +
      "PasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\n" +
      (protocolVersion === 2 ? "AcceptEnv GIT_PROTOCOL\n" : ""),
  );
  // Run by root, sshd needs the folder that its service would have made.
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });

  const sockets: Socket[] = [];
  const server = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    const args = ["-i", "-e", "-f", file("sshd_config")];
    sockets.push(socket);
    spawn(SSHD, args, { stdio: [socket, socket, "ignore"] }).on("close", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const known = (key: string) => `[127.0.0.1]:${port} ${readFileSync(file(`${key}.pub`))}`;
  writeFileSync(file("known"), known("host"));
  writeFileSync(file("changed"), known("stranger"));

  return {
    url: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    logins: () => sockets.length,
    dropConnections() {
      for (const socket of sockets) socket.end();
    },
    /** A value for GIT_SSH_COMMAND. */
    command: (identity: "user" | "stranger" = "user", hosts: "known" | "changed" | "empty" = "known") =>
      `ssh -F none -i ${file(identity)} -o IdentitiesOnly=yes -o IdentityAgent=none ` +
      `-o UserKnownHostsFile=${file(hosts)} -o KexAlgorithms=curve25519-sha256`,
    close: () => void server.close(),
  };
}
