import { chmodSync, cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { install } from "../support/tools.ts";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

const PACKAGES = ["opensearch=3.5.0"];
const HOME = "/usr/share/opensearch";

/**
 * Like the official image's, it makes a setting of each variable with a dot in its name. It starts Java itself, with
 * options that suit a small machine: OpenSearch's own script would first run it five times.
 */
const ENTRYPOINT = `#!/bin/bash
mapfile -t settings < <(env | sed -n 's/^[a-z_]*\\.[a-z_.]*=/-E&/p')
address=$(hostname -i)
relay $address:9300 & relay 0.0.0.0:9400 &
cd ${HOME}
exec java $OPENSEARCH_JAVA_OPTS -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -javaagent:agent/opensearch-agent.jar \\
  -Dopensearch.networkaddress.cache.ttl=1 -Dopensearch.networkaddress.cache.negative.ttl=1 -Dlog4j2.disable.jmx=true \\
  -Dopensearch.path.home=${HOME} -Dopensearch.path.conf=${HOME}/config -Dopensearch.distribution.type=tar \\
  -cp "${HOME}/lib/*" org.opensearch.bootstrap.OpenSearch "\${settings[@]}" -Ehttp.host=0.0.0.0 -Etransport.port=9300 \\
  -Etransport.bind_host=127.0.0.1 -Etransport.publish_host=127.\${address#*.} -Etransport.publish_port=9400 <<< ""
`;

/**
 * A node whose transport is on loopback runs in development mode, which does not demand a production machine's limits,
 * such as 65,535 open files. So the node at 10.a.b.c is known as 127.a.b.c, and this carries the bytes between Pods.
 */
const RELAY = `#!/usr/bin/perl
use IO::Socket::INET; use IO::Select;
$SIG{CHLD} = "IGNORE";
my $server = IO::Socket::INET->new(LocalAddr => $ARGV[0], Listen => 128, ReuseAddr => 1) or die;
while (1) {
  my $near = $server->accept or next;
  next if fork;
  my $far = IO::Socket::INET->new($near->sockhost =~ /^127(.*)/ ? "10$1:9300" : "127.0.0.1:9300") or exit;
  setsockopt($_, 6, 1, 1) for $near, $far;
  my $both = IO::Select->new($near, $far);
  while (1) { for ($both->can_read) { sysread($_, my $data, 65536) or exit; print { $_ == $near ? $far : $near } $data } }
}
`;

const first = (site: Site) => site.clients.ready().sort()[0];

export async function call(site: Site, method: string, path: string, body?: object) {
  return (await site.clients.of(first(site))).call(method, path, body);
}

export const opensearch: System = {
  profile: "opensearch",
  workload: "search",
  handsOver: false,
  // conda-forge's build has no security plugin.
  image: {
    names: ["opensearchproject/opensearch:3.5.0", "localhost/opensearch:next"],
    debian: ["curl"],
    conda: PACKAGES,
    files: { "usr/local/bin/start-opensearch": ENTRYPOINT, "usr/local/bin/relay": RELAY },
    async fill(root) {
      const [from, home] = [join(await install(PACKAGES), "libexec/opensearch"), join(root, HOME)];
      for (const part of ["config", "modules/transport-netty4"])
        cpSync(join(from, part), join(home, part), { recursive: true });
      for (const part of ["lib", "agent"]) symlinkSync(join(from, part), join(home, part));
      for (const part of ["bin", "config", "logs", "plugins", "extensions"]) {
        mkdirSync(join(home, part), { recursive: true });
        chmodSync(join(home, part), 0o777);
      }
    },
    config: { Cmd: ["start-opensearch"], WorkingDir: HOME },
  },
  port: 9200,

  prepare({ pod }) {
    // The volumes are folders of a disk that may be nearly full.
    pod.containers[0].env.push({ name: "cluster.routing.allocation.disk.threshold_enabled", value: "false" });
  },

  initialize: (site) => call(site, "PUT", "writes", { settings: { number_of_replicas: 1, max_result_window: 1e6 } }),

  async connect(port) {
    const call = async (method: string, path: string, body?: object) => {
      const options = { method, headers: { "content-type": "application/json" }, body: body && JSON.stringify(body) };
      const response = await fetch(`http://127.0.0.1:${port}/${path}`, options);
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    };
    return {
      call,
      write: (key) => call("PUT", `writes/_doc/${key}?timeout=2s`, {}),
      async read(copy = "_primary") {
        await call("POST", "writes/_refresh");
        const { hits } = await call("GET", `writes/_search?size=1000000&filter_path=hits.hits._id&preference=${copy}`);
        return hits.hits.map(({ _id }) => _id);
      },
    };
  },

  members: async (site) => (await call(site, "GET", "_cat/nodes?format=json&h=name")).map(({ name }) => name),
  leaders: async (site) => (await call(site, "GET", "_cat/cluster_manager?format=json")).map(({ node }) => node),

  async copies(site) {
    const { read } = await site.clients.of(first(site));
    return { "the primary": await read("_primary"), "the replica": await read("_replica") };
  },

  breakReplication: (site, follower) => site.cutOff(follower),
};
