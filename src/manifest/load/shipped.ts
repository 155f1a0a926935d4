/** The text of each file in profiles/, by name. The bundler gives each a chunk, which is loaded when it is used. */
export const SHIPPED: Readonly<Record<string, () => Promise<{ default: string }>>> = {
  etcd: () => import("../../../profiles/etcd.yaml"),
  mongodb: () => import("../../../profiles/mongodb.yaml"),
  opensearch: () => import("../../../profiles/opensearch.yaml"),
  patroni: () => import("../../../profiles/patroni.yaml"),
  rabbitmq: () => import("../../../profiles/rabbitmq.yaml"),
  sentinel: () => import("../../../profiles/sentinel.yaml"),
  valkey: () => import("../../../profiles/valkey.yaml"),
  vault: () => import("../../../profiles/vault.yaml"),
};
