import type { Progress } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { canonicalJson, compareText, isList, type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { Suspension } from "../../api/observed.ts";
import type { Session } from "../session.ts";
import type { Selection } from "../wire/cache.ts";
import { decode } from "../wire/codec.ts";
import { type Address, CONFIG_MAPS, labelOf, nameOf, namespaceOf, uidOf, versionOf } from "../wire/resource.ts";
import { Writer } from "../wire/writer.ts";
import { createState, stateFailure } from "./namespace.ts";

const STATE_LABEL = "pawl.dev/state";
const STATE_VERSION = 1;
const KEY = "state.json";
const SWAP_ATTEMPTS = 20;

type Document = "cluster" | "progress" | "suspensions" | "notifications";

const STATE_SELECTION: Selection = {
  label: STATE_LABEL,
  significant: (configMap) => (labelOf(configMap, STATE_LABEL) === "suspensions" ? configMap.data : undefined),
};

/** The small ConfigMaps of the state namespace. */
export class StateDocuments {
  readonly #session: Session;
  readonly #writer: Writer;
  #clusterId = "";

  constructor(session: Session) {
    this.#session = session;
    this.#writer = new Writer(session.client, session.cache);
  }

  /** The UID of a ConfigMap: it needs no permission outside the state namespace, and no restore brings it back. */
  async clusterId(): Promise<string> {
    if (!this.#clusterId) this.#clusterId = uidOf((await this.#get("cluster")) ?? {});
    return this.#clusterId;
  }

  async establishClusterId(): Promise<void> {
    this.#clusterId = "";
    if (!(await this.clusterId())) await this.#swap("cluster", this.#writer, (found) => (found ? undefined : {}));
  }

  async readProgress(): Promise<Progress | undefined> {
    const configMap = await this.#get("progress");
    return configMap && readProgress(configMap);
  }

  async writeProgress(progress: Progress, writer: Writer): Promise<void> {
    await this.#swap("progress", writer, (found) =>
      found && canonicalJson(readProgress(found)) === canonicalJson(progress) ? undefined : { ...progress },
    );
  }

  async readNotifications(): Promise<string | undefined> {
    const configMap = await this.#get("notifications");
    return configMap && stringAt(contentOf(configMap), "memory");
  }

  async writeNotifications(memory: string, writer: Writer): Promise<void> {
    await this.#swap("notifications", writer, () => ({ memory }));
  }

  /** A brake that cannot be seen must not count as released, so this throws where others would report. */
  async observeSuspensions(): Promise<readonly Suspension[]> {
    const { cache, stateNamespace } = this.#session;
    const listing = await cache.list(CONFIG_MAPS, stateNamespace, STATE_SELECTION);
    if ("unreadable" in listing)
      throw new Failure(`Cannot read pawl's state (see --state-namespace): ${listing.unreadable}`);
    const configMap = listing.items.get(this.#address("suspensions").name);
    return configMap ? readSuspensions(configMap) : [];
  }

  async suspend(suspension: Suspension): Promise<void> {
    await this.#swap("suspensions", this.#writer, (found) => {
      const others = (found ? readSuspensions(found) : []).filter(({ workload }) => workload !== suspension.workload);
      return { suspensions: [...others, suspension].sort((a, b) => compareText(a.workload ?? "", b.workload ?? "")) };
    });
  }

  async resume(workload: string | undefined): Promise<readonly Suspension[]> {
    let lifted: readonly Suspension[] = [];
    await this.#swap("suspensions", this.#writer, (found) => {
      const all = found ? readSuspensions(found) : [];
      lifted = all.filter((each) => workload === undefined || each.workload === workload);
      return lifted.length > 0 ? { suspensions: all.filter((each) => !lifted.includes(each)) } : undefined;
    });
    return lifted;
  }

  #address(document: Document): Address {
    const { source, stateNamespace } = this.#session;
    const name = document === "cluster" ? "pawl-cluster" : `pawl-${document}-${source}`;
    return { resource: CONFIG_MAPS, namespace: stateNamespace, name };
  }

  async #get(document: Document): Promise<JsonObject | undefined> {
    const reply = await this.#writer.get(this.#address(document));
    if (!reply.ok && reply.status !== 404) throw stateFailure("read", this.#address(document), reply);
    return reply.ok ? reply.body : undefined;
  }

  /** Compare-and-swap until it holds. `change` gives the new content, or undefined to leave it. */
  async #swap(document: Document, writer: Writer, change: (found?: JsonObject) => object | undefined): Promise<void> {
    const address = this.#address(document);
    const labels = {
      [STATE_LABEL]: document,
      [LABELS.source]: document === "cluster" ? undefined : this.#session.source,
    };
    for (let attempt = 1; ; attempt++) {
      const found = await this.#get(document);
      const content = change(found);
      if (!content) return;
      const body = {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: {
          namespace: address.namespace,
          name: address.name,
          labels,
          resourceVersion: found && versionOf(found),
        },
        data: { [KEY]: canonicalJson({ ...content, version: STATE_VERSION }) },
      };
      const reply = await (found ? writer.replace(address, body) : createState(writer, address, body));
      if (reply.ok) return;
      if (reply.status !== 409 || attempt === SWAP_ATTEMPTS) throw stateFailure("write", address, reply);
    }
  }
}

function contentOf(configMap: JsonObject): JsonObject {
  const content = decode(stringAt(configMap, "data", KEY) ?? "");
  if (content?.version === STATE_VERSION) return content;
  if (typeof content?.version !== "number" || content.version < STATE_VERSION) throw damaged(configMap);
  throw new Failure(
    `${describe(configMap)} has version ${content.version}, and this pawl reads ${STATE_VERSION}. Upgrade pawl.`,
  );
}

function describe(configMap: JsonObject): string {
  return `ConfigMap ${namespaceOf(configMap)}/${nameOf(configMap)}`;
}

function damaged(configMap: JsonObject): Failure {
  return new Failure(`${describe(configMap)} is damaged. Repair its ${KEY}, or delete it to start afresh.`);
}

export function readProgress(configMap: JsonObject): Progress {
  const { commit, time, allowPrune, allowPruneOf } = contentOf(configMap);
  if (typeof commit !== "string") throw damaged(configMap);
  return {
    commit,
    ...(typeof time === "number" && { time }),
    ...(allowPrune === true && { allowPrune }),
    ...(isList(allowPruneOf) && { allowPruneOf: allowPruneOf.map(String) }),
  };
}

export const readSuspensions = memoised((configMap: JsonObject): readonly Suspension[] => {
  const content = contentOf(configMap);
  if (!isList(content.suspensions)) throw damaged(configMap);
  return objectsAt(content, "suspensions").map(({ workload, reason, since, keepGate }) => {
    if (typeof reason !== "string" || typeof since !== "number") throw damaged(configMap);
    return { ...(typeof workload === "string" && { workload }), reason, since, ...(keepGate === true && { keepGate }) };
  });
});
