import { etcd } from "./etcd.ts";

/** The rows of the benchmark. */
export const SYSTEMS = [etcd];
