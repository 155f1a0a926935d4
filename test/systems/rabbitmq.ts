import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { connect } from "amqplib";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

const QUEUE = "writes";
const REPLICA = `{'%2F_${QUEUE}', node()}`;

export const evaluate = (site: Site, instance: string, code: string) =>
  site.exec(instance, "rabbitmqctl", "eval", code);

const instancesIn = (text: string) => [...text.matchAll(/rabbit@([\w-]+)/g)].map(([, instance]) => instance);
const first = (site: Site) => site.clients.ready().sort()[0];

/** RabbitMQ's own script. The package's wrapper around it needs a home that only root can write. */
const TOOL = `#!/bin/sh\nexec "\${PATH##*:}/../lib/rabbitmq/sbin/\${0##*/}" "$@"\n`;

export const rabbitmq: System = {
  profile: "rabbitmq",
  workload: "rabbitmq",
  hasRoles: false,
  handsOver: false,
  image: {
    names: ["rabbitmq:4.2.5", "localhost/rabbitmq:next"],
    debian: [],
    conda: ["rabbitmq-server=4.2.5"],
    files: Object.fromEntries(
      ["ctl", "-server", "-queues", "-upgrade"].map((name) => [`usr/local/bin/rabbitmq${name}`, TOOL]),
    ),
    fill: (root) => mkdirSync(join(root, "etc/rabbitmq/conf.d"), { recursive: true }),
    config: {
      Cmd: ["rabbitmq-server"],
      Env: [
        "HOME=/var/lib/rabbitmq",
        "LANG=C.UTF-8",
        "RABBITMQ_LOGS=-",
        "RABBITMQ_LOG_BASE=/tmp",
        "RABBITMQ_MNESIA_BASE=/var/lib/rabbitmq/mnesia",
        "RABBITMQ_CONFIG_FILES=/etc/rabbitmq/conf.d",
        "RABBITMQ_ENABLED_PLUGINS_FILE=/tmp/enabled_plugins",
      ],
    },
  },
  port: 5672,

  prepare({ pod }) {
    // Erlang's schedulers spin while they wait, which a shared machine cannot afford.
    const value = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none";
    pod.containers[0].env.push(
      ...["RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "RABBITMQ_CTL_ERL_ARGS"].map((name) => ({ name, value })),
    );
  },

  // The steps that RabbitMQ's manual gives for a restart, which its own operator also takes.
  shutDownGracefully({ pod }) {
    // On a node that pawl has drained, which no longer listens on 5672, the wait would last until its timeout.
    const script = `cat /proc/net/tcp* | grep -q ':1628 [0:]* 0A' || exit 0
      rabbitmq-upgrade await_online_quorum_plus_one -t 120 && rabbitmq-upgrade drain`;
    pod.terminationGracePeriodSeconds = 180;
    pod.containers[0].lifecycle = { preStop: { exec: { command: ["sh", "-c", script] } } };
  },

  async connect(port, site) {
    const { password } = site.manifest("Secret", "rabbitmq").stringData;
    const connection = await connect({ hostname: "127.0.0.1", port, username: "admin", password });
    connection.on("error", () => {});
    const channel = (await connection.createConfirmChannel()).on("error", () => {});
    // Reading puts every message back, which by default a queue allows twenty times.
    await channel.assertQueue(QUEUE, { arguments: { "x-queue-type": "quorum", "x-delivery-limit": -1 } });
    return {
      channel,
      write: (key) =>
        new Promise((resolve, reject) =>
          channel.sendToQueue(QUEUE, Buffer.from(key), { persistent: true }, (error) =>
            error ? reject(error) : resolve(key),
          ),
        ),
      async read() {
        const reader = (await connection.createChannel()).on("error", () => {});
        await reader.prefetch(65_535);
        const { messageCount } = await reader.checkQueue(QUEUE);
        const keys: string[] = [];
        await new Promise((done, failed) =>
          reader.once("close", failed).consume(QUEUE, (message) => {
            if (keys.push(String(message?.content)) >= messageCount) done(keys);
          }),
        );
        await reader.close();
        return keys;
      },
      close: () => connection.close(),
    };
  },

  /** Those of the cluster that have a replica of the queue. Any other shows with what it lacks. */
  async members(site) {
    const both = await evaluate(
      site,
      first(site),
      `{rabbit_nodes:list_members(), replicas, element(2, ra:members(${REPLICA}))}.`,
    );
    const [nodes, replicas] = both.split("replicas").map(instancesIn);
    return [...new Set([...nodes, ...replicas])].map((name) =>
      nodes.includes(name) && replicas.includes(name) ? name : `${name}, not in both the cluster and the queue`,
    );
  },

  leaders: async (site) => instancesIn(await evaluate(site, first(site), `element(3, ra:members(${REPLICA})).`)),

  // A queue is read through its leader, whichever node is asked.
  copies: async (site) => ({ "the queue": await (await site.clients.of(first(site))).read() }),

  async breakReplication(site, follower) {
    await evaluate(site, follower, `ok = ra:stop_server(quorum_queues, ${REPLICA}).`);
    return () => evaluate(site, follower, `ra:restart_server(quorum_queues, ${REPLICA}).`);
  },
};
