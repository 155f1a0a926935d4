import { describe, expect, it } from "vitest";
import { addOperation, Draft, fold } from "../../../src/manifest/edit/index.ts";
import { applyOverrides } from "../../../src/plan/goal/overrides.ts";
import { claim, operation, treeOf, workload, yaml } from "./load.ts";

const draftOf = (files, path = ".") => new Draft(treeOf(files), { path, namespace: "default" });
const texts = async (draft) =>
  Object.fromEntries(await Promise.all(draft.entries.map(async ({ path }) => [path, await draft.text(path)])));

async function folded(files, targets, finished = [], path = ".") {
  const draft = draftOf(files, path);
  const before = await draft.load("invalid");
  const overrides = targets.map(([target, value]) => ({ target, value }));
  const wanted = before.workloads.map((each) => applyOverrides(each, overrides));
  await fold(
    draft,
    before,
    wanted,
    before.operations.filter(({ name }) => finished.includes(name)),
  );
  return texts(draft);
}

const cpu = (pool, field = "request") => ({ field, pool, container: "db", resource: "cpu" });
const offline = (instance) => ({ field: "offline", instance });

const DB = `# The shop's database
apiVersion: pawl.dev/v1
kind: Workload
metadata: {name: db}
spec:
    replicas: 3   # odd, for quorum
    offlineInstances:
    # bad disk
    - db-7
    template:
        spec:
            containers:
            -   name: db
                image: 'db:1'
                args:
                - |
                  a
            # mode
            volumes: [{name: c, configMap: {name: c, defaultMode: 0644}}]
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "1Gi"}}}

# the end
`;

describe("fold", () => {
  const cases = [
    [{ field: "replicas", pool: "" }, 5, "replicas: 3", "replicas: 5"],
    [{ field: "stopped" }, true, '"1Gi"}}}\n', '"1Gi"}}}\n    stopped: true\n'],
    [{ field: "size", pool: "", volume: "data" }, "2Gi", '"1Gi"', "2Gi"],
    [offline("db-1"), true, "- db-7\n", "- db-7\n    - db-1\n"],
    [offline("db-7"), false, "    - db-7\n", "     []\n"],
    [
      cpu(""),
      "2",
      "  a\n",
      `  a\n${["resources:", "  requests:", '    cpu: "2"'].map((line) => `${" ".repeat(16)}${line}\n`).join("")}`,
    ],
  ];
  it.each(cases)("writes %j and touches no other line", async (target, value, old, next) => {
    expect(await folded({ "db.yaml": DB }, [[target, value]])).toEqual({ "db.yaml": DB.replace(old, next) });
  });

  it("keeps CRLF, a byte order mark and UTF-16", async () => {
    const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
    const all = cases.map(([target, value]) => [target, value]);
    const { "db.yaml": plain } = await folded({ "db.yaml": DB }, all);
    expect(await folded({ "db.yaml": Buffer.from(windows(DB), "utf16le") }, all)).toEqual({
      "db.yaml": windows(plain),
    });
  });

  it("keeps JSON JSON", async () => {
    const files = await folded({ "db.json": JSON.stringify(workload(), null, 2) }, [
      [{ field: "stopped" }, true],
      [offline("db-0"), true],
    ]);
    expect(JSON.parse(files["db.json"])).toEqual(workload({ stopped: true, offlineInstances: ["db-0"] }));
  });

  it("keeps the other pools as they were, although they inherit", async () => {
    const spec = { replicas: 1, volumeClaimTemplates: [claim("data")], pools: [{ name: "a" }, { name: "b" }] };
    const size = (pool) => [{ field: "size", pool, volume: "data" }, "2Gi"];
    const files = await folded({ "db.yaml": yaml(workload(spec)) }, [
      [cpu(""), "2"],
      [cpu("b"), "2"],
      size(""),
      size("b"),
    ]);
    expect(files["db.yaml"].slice(files["db.yaml"].indexOf("  pools:"))).toBe(`  pools:
    - name: a
      template:
        spec:
          containers:
            - name: db
              resources:
                requests:
                  cpu: null
      volumeClaimTemplates:
        - metadata:
            name: data
          spec:
            resources:
              requests:
                storage: 1Gi
    - name: b
`);
  });

  const shared = `apiVersion: pawl.dev/v1
kind: Workload
metadata: {name: db}
spec:
  offlineInstances:   # none
  template:
    spec:
      containers:
        - {name: first, image: a, resources: &small {requests: {cpu: 1}}}
        - {name: db, image: a, resources: *small}
`;
  it("writes out an alias, and fills a blank", async () => {
    const files = await folded({ "db.yaml": shared }, [
      [cpu(""), "2"],
      [offline("db-1"), true],
    ]);
    expect(files["db.yaml"]).toBe(
      shared.replace("*small", '{requests: {cpu: "2"}}').replace("Instances:", "Instances: [db-1]"),
    );
  });

  it("refuses where an anchor would carry the edit further", async () => {
    await expect(folded({ "db.yaml": shared }, [[{ ...cpu(""), container: "first" }, "2"]])).rejects.toThrow(
      "would not read back as intended",
    );
  });

  it("refuses a file outside the path", async () => {
    const files = { "shared/db.yaml": DB, "prod/db.yaml": { link: "../shared/db.yaml" } };
    await expect(folded(files, [[{ field: "stopped" }, true]], [], "prod")).rejects.toThrow("may serve other clusters");
  });

  it("deletes the documents, list items and files of finished Operations", async () => {
    const stop = (name) => operation({ type: "Stop" }, name);
    const list = (...items) => yaml({ apiVersion: "v1", kind: "List", items });
    const files = {
      "db.yaml": `# why a\n${yaml(stop("a"))}---\n${DB}--- # why b\n${yaml(stop("b"), stop("kept"))}`,
      "c.yaml": `# why c\n---\n${yaml(stop("c"))}`,
      "list.yaml": list(stop("d"), stop("listed")),
    };
    expect(await folded(files, [], ["a", "b", "c", "d"])).toEqual({
      "db.yaml": `${DB}---\n${yaml(stop("kept"))}`,
      "list.yaml": list(stop("listed")),
    });
  });
});

describe("a new Operation", () => {
  const now = new Date("2030-01-02T03:04:05Z");
  const files = { "shop/db.yaml": yaml(workload({}, { namespace: "shop" })) };

  it("stands beside its Workload, in its namespace, under a name of its own", async () => {
    const draft = draftOf(files);
    const order = { type: "horizontal-scaling", workload: "db", fields: { replicas: 5 } };
    expect(await addOperation(draft, order, now)).toMatch(
      /^shop\/operations\/db-20300102-030405-horizontal-scaling-\w+\.yaml$/,
    );
    await addOperation(draft, order, now);
    const expected = { namespace: "shop", request: { type: "HorizontalScaling", replicas: 5 } };
    expect((await draft.load("invalid")).operations).toMatchObject([expected, expected]);
  });

  it.each([
    [{ type: "Restrat" }, {}, 'Did you mean "Restart"?'],
    [{ workload: "dbb" }, {}, 'Did you mean "db"?'],
    [{ fields: { size: "1Gi" } }, {}, "does not belong to an Operation of type Restart"],
    [{ fields: { pool: "a" } }, {}, 'has no pool "a"'],
    [{ fields: { after: ["a"] } }, {}, 'No Operation "a"'],
    [{}, { ".pawlignore": "operations" }, "would not read"],
    [{}, { "db.yaml": yaml(workload()) }, 'Use "default/db" or "shop/db"'],
  ])("is refused for %j %j", async (order, more, words) => {
    const full = { type: "Restart", workload: "db", fields: {}, ...order };
    await expect(addOperation(draftOf({ ...files, ...more }), full, now)).rejects.toThrow(words);
  });
});
