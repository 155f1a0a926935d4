import { describe, expect, test } from "vitest";
import { at } from "../../support/cluster/index.ts";
import { adapter, plane, RECORD, setChange } from "./fixtures.ts";

const { api } = plane;

describe.concurrent("the record", () => {
  const path = (namespace) => at("configmaps", namespace, "pawl-record-db");

  test("is written by compare-and-swap, exactly, and packed when large", async (t) => {
    const { namespace, must, perform, observe, sandbox } = await adapter(t);
    const template = { spec: { activeDeadlineSeconds: 9007199254740993n } };
    const record = { ...RECORD, revisions: { r1: { template, volumes: [], configs: [] } } };
    await must({ type: "WriteRecord", record });
    const first = await observe();
    expect(first.record).toEqual(record);
    expect((await perform({ type: "WriteRecord", record })).status).toBe("conflict");

    const large = { ...RECORD, finished: Array.from({ length: 100_000 }, (_, index) => `operation-${index}`) };
    await must({ type: "WriteRecord", record: large, expectedVersion: first.recordVersion });
    const second = await observe();
    expect(second.record.finished).toHaveLength(100_000);
    expect(Object.keys((await api.get(path(namespace))).binaryData)).toEqual(["record.json.gz"]);
    expect((await perform({ type: "WriteRecord", record, expectedVersion: first.recordVersion })).status).toBe(
      "conflict",
    );
    expect((await perform({ type: "DeleteRecord", expectedVersion: first.recordVersion })).status).toBe("conflict");

    const rival = await (await adapter(t, { box: sandbox, source: "theirs" })).observe();
    expect([rival.ownedBy, rival.record]).toEqual(["ours", undefined]);
    await must({ type: "DeleteRecord", expectedVersion: second.recordVersion });
    expect((await observe()).record).toBeUndefined();
    expect((await perform({ type: "WriteRecord", record, expectedVersion: second.recordVersion })).status).toBe(
      "conflict",
    );
  });

  test("is unreadable when it is newer or damaged, and so is an instance's note", async (t) => {
    const { namespace, must, observe } = await adapter(t, { watch: false });
    await must(setChange(0, { replicas: 0 }));
    await api.patch(at("statefulsets", namespace, "db-0"), { metadata: { annotations: { "pawl.dev/note": null } } });
    expect((await observe()).unreadable).toMatch(/StatefulSet db-0 is missing or damaged/);
    await must({ type: "WriteRecord", record: RECORD });
    for (const [text, reason] of [
      [JSON.stringify({ ...RECORD, version: 2 }), /has version 2.*upgrade pawl/],
      [JSON.stringify({ ...RECORD, instances: [{ name: "db-0" }] }), /pawl-record-db, is damaged/],
      ["{", /pawl-record-db, is damaged/],
    ]) {
      await api.patch(path(namespace), { data: { "record.json": text } });
      const { unreadable, record } = await observe();
      expect([unreadable, record]).toEqual([expect.stringMatching(reason), undefined]);
    }
  });
});
