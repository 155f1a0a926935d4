import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readProgress, readSuspensions } from "../../../src/kubernetes/state/documents.ts";
import { appliedTo, readInstanceNote } from "../../../src/kubernetes/workload/note.ts";
import { readRecord } from "../../../src/kubernetes/workload/record.ts";
import { readStandstill } from "../../../src/kubernetes/workload/standstill.ts";

const text = (name) => readFileSync(new URL(`../../fixtures/formats/cluster-v1/${name}.json`, import.meta.url), "utf8");
const open = (name) => JSON.parse(text(name));
const newer = (name) => JSON.parse(text(name).replace('\\"version\\":1', '\\"version\\":2'));

test("version 1 of everything that is kept in a cluster opens", () => {
  expect(readRecord(open("record")).record.instances).toMatchObject([{ name: "db-0", membership: "joined" }]);
  expect(readRecord(open("record-packed"))).toEqual(readRecord(open("record")));
  expect(readInstanceNote(open("statefulset"))).toEqual({
    stamp: { ordinal: 0, pool: "", naming: "Flat", revision: "r1", spread: "east", nodeSelector: { zone: "east" } },
    start: { peers: "db-0", bootstrap: "new" },
    edited: [],
  });
  expect(appliedTo(open("statefulset")).spec).toEqual(open("statefulset").spec);
  expect(readStandstill(open("standstill"))).toEqual({
    basis: "0123456789",
    phase: "Stalled",
    code: "NotReady",
    message: "db-2 is not ready",
  });
  expect(readProgress(open("progress"))).toEqual({ commit: "1".repeat(40), allowPrune: true });
  expect(readSuspensions(open("suspensions"))).toEqual([{ workload: "shop/db", reason: "disk repair", since: 1.7e12 }]);
});

test("a newer version is refused by name", () => {
  const refusal = /has version 2, and this pawl reads 1/;
  expect(readRecord(newer("record")).unreadable).toMatch(refusal);
  expect(readInstanceNote(newer("statefulset")).unreadable).toMatch(refusal);
  expect(readStandstill(newer("standstill"))).toBeUndefined();
  expect(() => readProgress(newer("progress"))).toThrow(refusal);
  expect(() => readSuspensions(newer("suspensions"))).toThrow(refusal);
});
