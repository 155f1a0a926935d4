import { etcd } from "./etcd.ts";
import { mongodb } from "./mongodb.ts";
import { patroni } from "./patroni.ts";
import { rabbitmq } from "./rabbitmq.ts";
import { valkey } from "./valkey.ts";

/** The rows of the benchmark. */
export const SYSTEMS = [etcd, patroni, valkey, rabbitmq, mongodb];
