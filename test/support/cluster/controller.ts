import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "./api.ts";

export interface Controller {
  /** The latest state of every object, by UID. */
  objects: Map<string, object>;
  /** Syncs every object again, after a change that no watch shows. */
  resync(): void;
}

/** Calls `sync` with each object that changes, one call at a time for each, and again soon if it throws. */
export async function control(api: Api, path: string, signal: AbortSignal, sync): Promise<Controller> {
  const objects = new Map();
  const dirty = new Set<string>();
  const busy = new Set<string>();
  const touch = async (uid: string) => {
    dirty.add(uid);
    if (busy.has(uid)) return;
    busy.add(uid);
    while (dirty.delete(uid) && objects.has(uid) && !signal.aborted) {
      try {
        await sync(objects.get(uid));
      } catch (error) {
        if (error.code === 400 || error.code === 422 || error instanceof TypeError) console.error(error);
        dirty.add(uid);
        await sleep(error.code === 409 ? 20 : 250);
      }
    }
    busy.delete(uid);
  };
  await api.follow(path, signal, (type, object) => {
    if (type === "DELETED") objects.delete(object.metadata.uid);
    else objects.set(object.metadata.uid, object);
    void touch(object.metadata.uid);
  });
  return { objects, resync: () => [...objects.keys()].map(touch) };
}
