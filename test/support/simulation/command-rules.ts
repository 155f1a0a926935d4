import { Violation } from "./violation.ts";

const KEY = "default/db";

/** What must hold for the reloads, the `beforeRollout` hook and the Runs of the Workload `db`. */
export class CommandRules {
  /** By Pod UID: the version of the settings that its process has read, and that its files were last seen to have. */
  loaded = new Map();
  shown = new Map();
  reloads = new Map();
  /** The revisions for which `beforeRollout` has completed since they became targets. */
  prepared = new Set();
  sent = new Set();

  constructor(simulation) {
    this.simulation = simulation;
  }

  get parts() {
    return this.simulation.state.workloads[KEY];
  }

  get version() {
    return this.simulation.state.objects.live["/ConfigMap/default/settings"]?.body.data.version;
  }

  /** Called after each step of Kubernetes'. A process reads its files as it starts. */
  watch() {
    for (const { uid } of Object.values(this.parts?.pods ?? {}))
      if (!this.loaded.has(uid)) this.loaded.set(uid, this.version);
  }

  before({ type, call, instance, uid }, truth) {
    const { pods, record } = truth.parts;
    const sends = call?.part === "hook" ? call.hook : undefined;
    if (sends === "reload" && !this.shown.get(pods[call.subject]?.uid)?.has(this.version))
      throw new Violation("new files first", `${call.subject} is reloaded, and may have its old files`);
    if (sends === "run") {
      const [key] = call.handler.command;
      if (this.sent.has(`${key} ${call.subject}`) && !this.simulation.documents[key]?.until)
        throw new Violation("exactly once", `${key} runs on ${call.subject} again`);
      this.sent.add(`${key} ${call.subject}`);
    }
    if (type !== "EvictPod" || !truth.declared.hooks.beforeRollout || pods[instance]?.uid !== uid) return;
    const { revision } = record.instances.find(({ name }) => name === instance);
    const moves = revision.split("+")[0] !== pods[instance].revision;
    if (moves && !truth.whyUnavailable(instance) && !this.prepared.has(revision) && !this.onlyInPlace(instance))
      throw new Violation("prepared first", `${instance} is restarted before beforeRollout has completed`);
  }

  /** A restart for another cause takes a change of labels along. */
  onlyInPlace(instance) {
    return this.parts.record.instances.find(({ name }) => name === instance).stale !== undefined;
  }

  after({ call, record, expectedVersion }) {
    // Pods that are taken over are assumed to have the present content.
    if (record?.statefulSet && expectedVersion === undefined) {
      this.loaded.clear();
      this.watch();
    }
    const targets = this.parts?.record?.targets.map(({ revision }) => revision) ?? [];
    if (record) {
      for (const revision of this.prepared) if (!targets.includes(revision)) this.prepared.delete(revision);
    }
    const uid = call && this.parts?.pods[call.subject]?.uid;
    if (call?.hook === "beforeRollout") for (const revision of targets) this.prepared.add(revision);
    if (call?.part === "files") this.shown.set(uid, new Set(this.shown.get(uid)).add(this.version));
    if (call?.hook !== "reload" || call.part !== "hook") return;
    this.loaded.set(uid, this.version);
    this.reloads.set(uid, (this.reloads.get(uid) ?? 0) + 1);
  }

  /** Whenever it says that it is done, a Reload rule has left no process on old content. */
  checkReloaded({ phase, workloads }) {
    const db = this.simulation.desired.workloads.find(({ name }) => name === "db");
    const done = phase === "Converged" && workloads.every(({ waits }) => waits.length === 0);
    if (done && db?.rollout.rules.some(({ strategy }) => strategy === "Reload")) this.checkLoaded();
  }

  /** The Pods of a gated StatefulSet read the original under any rule. */
  checkAtRest() {
    if (this.simulation.documents.db?.statefulSet) this.checkLoaded();
  }

  checkLoaded() {
    const { db, "set/db": set } = this.simulation.documents;
    for (const [name, { uid }] of db.config || set?.config ? Object.entries(this.parts.pods) : [])
      if (this.loaded.get(uid) !== this.version)
        throw new Violation("as declared", `${name} runs on old configuration`);
  }
}
