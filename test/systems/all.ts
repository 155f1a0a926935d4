import { etcd } from "./etcd.ts";
import { patroni } from "./patroni.ts";

/** The rows of the benchmark. */
export const SYSTEMS = [etcd, patroni];
