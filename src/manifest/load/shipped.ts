/** The text of each file in profiles/, by name. The bundler gives each a chunk, which is loaded when it is used. */
export const SHIPPED: Readonly<Record<string, () => Promise<{ default: string }>>> = {
  etcd: () => import("../../../profiles/etcd.yaml"),
  mongodb: () => import("../../../profiles/mongodb.yaml"),
  patroni: () => import("../../../profiles/patroni.yaml"),
  rabbitmq: () => import("../../../profiles/rabbitmq.yaml"),
  valkey: () => import("../../../profiles/valkey.yaml"),
};
