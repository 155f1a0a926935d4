import { etcd } from "./etcd.ts";
import { mongodb } from "./mongodb.ts";
import { opensearch } from "./opensearch.ts";
import { patroni } from "./patroni.ts";
import { rabbitmq } from "./rabbitmq.ts";
import { sentinel } from "./sentinel.ts";
import { valkey } from "./valkey.ts";
import { vault } from "./vault.ts";

/** The rows of the benchmark. */
export const SYSTEMS = [etcd, patroni, valkey, sentinel, rabbitmq, mongodb, vault, opensearch];
