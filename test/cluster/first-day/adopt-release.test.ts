import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { sharedCluster } from "../../support/cluster/index.ts";
import { documentOf } from "../../support/documents.ts";
import { git } from "../../support/git.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { ageKey, useRenderers } from "../../support/renderers.ts";
import { helmSite } from "../../support/sites/helm-site.ts";
import { object, yaml } from "../../unit/manifest/load.ts";

useRenderers();
const cluster = sharedCluster();
const PASSWORD = "correct-horse-battery";
const BUDGET = {
  "database/templates/budget.yaml": yaml(
    object("policy/v1", "PodDisruptionBudget", "db", { spec: { maxUnavailable: 1, selector: {} } }),
  ),
};

/** As public charts do it: the given password, or the live one, or a new one. The Pods follow it by a checksum. */
function chartWith(fallback = '(dig "data" "root" "" $live | b64dec | default (randAlphaNum 16))') {
  const chart = databaseChart({ defaults: { auth: { enabled: true, secretName: "auth" } } });
  chart["database/templates/secret.yaml"] = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db-auth" }}
apiVersion: v1
kind: Secret
metadata:
  name: db-auth
data:
  root: {{ .Values.auth.root | default ${fallback} | b64enc }}
`;
  const checksum = '{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}';
  const server = "database/templates/server.yaml";
  chart[server] = chart[server].replace("      labels: {app:", `      annotations: {checksum/secret: ${checksum}}\n$&`);
  // Helm 3 leaves no trace of this in the cluster.
  chart[server] = chart[server].replace("      containers:", "      hostNetwork: false\n$&");
  return chart;
}

async function site(onFinished, { chart = chartWith(), major = 4, answer = () => ({ exitCode: 127 }) } = {}) {
  const db = await helmSite(onFinished, { major });
  await db.install(chart, "replicaCount=3", `auth.root=${PASSWORD}`);
  const calls = await cluster.serveHooks(db.namespace, (call) => ({ status: 503, ...answer(call) }));
  const adopt = (...flags) => db.here(["adopt", "--release", "db", ...flags]);
  const text = (file) => readFileSync(join(db.repository.work, file), "utf8");
  const password = async () => atob((await db.get("secrets", "db-auth")).data.root);
  /** Commits what was written. The first run must restart nothing, and git must not have the password. */
  async function expectQuietTakeover(env = {}) {
    db.repository.commit({});
    expect(git(db.repository.work, "log", "--all", "-p")).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
    const watcher = await cluster.watch(db.namespace);
    const run = await db.here(["reconcile", "--repo", db.repository.bare], env);
    await watcher.stop();
    expect([run.code, watcher.deleted("pods"), await password()], run.output).toEqual([0, [], PASSWORD]);
  }
  return { ...db, calls, adopt, text, password, expectQuietTakeover };
}

describe.concurrent("pawl adopt --release", () => {
  it.for([3, 4])(
    "moves a release of Helm %i to pawl, and leaves its password in the Secret",
    async (major, { onTestFinished }) => {
      const db = await site(onTestFinished, { major });
      const requests = db.countRequests();
      const result = await db.adopt("--repository", "database", "-o", "json");
      const { files, release, changes } = documentOf("adopt", result);
      expect(requests().filter(({ write, subresource }) => write && subresource !== "exec")).toEqual([]);
      expect(files).toEqual(["db/values.yaml", "db/release.yaml", "db/db-workload.yaml"]);
      expect([release, changes]).toMatchObject([{ owner: "pawl", leftToSecret: ["auth.root"], encrypted: [] }, []]);
      expect(parse(db.text("db/values.yaml"))).toEqual({ auth: {}, replicaCount: 3 });
      expect(result.output).not.toContain(PASSWORD);
      await db.expectQuietTakeover();

      expect(release.forget).toBe(`kubectl -n ${db.namespace} delete secret -l 'owner=helm,name=db'`);
      await db.api.delete(`${db.path("secrets")}?labelSelector=owner%3Dhelm,name%3Ddb`);
      db.repository.commit({ "db/values.yaml": "replicaCount: 3\nimage: db:2\n" });
      await db.reconcile();
      expect([await db.images(), await db.password()]).toEqual([["db:2", "db:2", "db:2"], PASSWORD]);
    },
  );

  it("encrypts the password by the repository's rule, also one that is meant for Secrets", async ({
    onTestFinished,
  }) => {
    const [db, key] = [await site(onTestFinished, { chart: chartWith('"changeme"') }), ageKey()];
    const refused = await db.adopt("--repository", "database");
    expect(refused.stderr).toMatch(/auth\.root must not stand in a plain file, and no \.sops\.yaml/);
    expect([refused.code, db.changes()]).toEqual([1, []]);

    const [recipient] = /age1\w+/.exec(key.env.SOPS_AGE_KEY);
    const rule = { path_regex: "^db/secrets\\.yaml$", encrypted_regex: "^(data|stringData)$", age: recipient };
    db.repository.commit({ ".sops.yaml": JSON.stringify({ creation_rules: [rule] }) });
    const { stderr } = await db.adopt("--repository", "database");
    expect(stderr).toContain("Encrypted with the repository's SOPS rules:\n  - auth.root");
    expect(stderr).toContain("restarts nothing");
    expect(parse(db.text("db/secrets.yaml")).auth.root).toMatch(/^ENC\[/);
    await db.expectQuietTakeover({ SOPS_AGE_KEY: key.env.SOPS_AGE_KEY });
  });

  it("writes only the Workload while Helm stays the owner, and keeps that when the release moves", async ({
    onTestFinished,
  }) => {
    const db = await site(onTestFinished, { chart: { ...chartWith(), ...BUDGET } });
    const { stdout, stderr } = await db.adopt();
    expect(stderr).toContain("node drains: another tool applies its disruption budget db");
    expect(stdout, stderr).toBe("db/db-workload.yaml\n");
    expect(stderr).toMatch(
      /No profile fits\. These were tried:\n {2}- etcd: its memberId hook fails in db-0: exit code 127/,
    );
    expect(stderr).toContain(`After each helm upgrade, run: pawl wait ${db.namespace}/db`);
    await db.expectQuietTakeover();
    // Helm's record then has the release's values among the chart's defaults.
    await db.helm("upgrade", "db", "./database", "--reuse-values");
    const moved = await db.adopt("--repository", "database");
    expect(moved.stdout, moved.stderr).toBe("db/values.yaml\ndb/release.yaml\n");
    await db.expectQuietTakeover();
  });

  it("counts the chart's own budget as gated once pawl applies it", async ({ onTestFinished }) => {
    const db = await site(onTestFinished, { chart: { ...chartWith(), ...BUDGET } });
    const { stderr } = await db.adopt("--repository", "database", "--no-profile");
    expect(stderr).toContain("node drains, by the disruption budget that it has");
  });

  it("picks the profile whose hooks pass on every Pod, with the parameters that it finds", async ({
    onTestFinished,
  }) => {
    let sick = "db-2";
    const answers = { "our-port": "7000", "our-secret": PASSWORD };
    const db = await site(onTestFinished, {
      answer: ({ pod, command = [] }) =>
        command[0] in answers
          ? { stdout: answers[command[0]] }
          : { exitCode: `${command}` === "ping,7000,none" && pod !== sick ? 0 : 1 },
    });
    const parameters = {
      port: { type: "integer", default: 1, find: ["our-port"] },
      word: { type: "string", default: "none", find: ["our-secret"] },
    };
    const spec = {
      description: "Ours",
      parameters,
      hooks: { healthy: { exec: { command: ["ping", "$(with.port)", "$(with.word)"] } } },
    };
    db.repository.commit({
      "ours.yaml": JSON.stringify({ apiVersion: "pawl.dev/v1", kind: "Profile", metadata: { name: "ours" }, spec }),
    });
    const [first] = documentOf("adopt", await db.adopt("-o", "json")).workloads;
    expect([first.profile, first.tried[0].reason]).toEqual([undefined, "its healthy hook fails in db-2: exit code 1"]);

    git(db.repository.work, "clean", "-fdq");
    sick = "";
    expect((await db.adopt()).stderr).toContain('The profile ours fits, with {"port":7000}');
    expect(parse(db.text("db/db-workload.yaml")).spec.profile).toEqual({ name: "ours", with: { port: 7000 } });

    git(db.repository.work, "clean", "-fdq");
    db.calls.length = 0;
    expect([(await db.adopt("--no-profile")).code, db.calls]).toEqual([0, []]);
  });

  it("tries the profiles on a chart that declares a partition, and takes no looked-up key for a change", async ({
    onTestFinished,
  }) => {
    const chart = chartWith();
    const values = JSON.parse(chart["database/values.yaml"]);
    values.updateStrategy.rollingUpdate = { partition: 0 };
    chart["database/values.yaml"] = JSON.stringify(values);
    chart["database/templates/secret.yaml"] +=
      '  mine: {{ (lookup "v1" "Secret" .Release.Namespace "mine").data.key }}\n';
    const db = await helmSite(onTestFinished);
    await db.api.create(db.path("secrets"), { metadata: { name: "mine" }, stringData: { key: PASSWORD } });
    await db.install(chart);
    await cluster.serveHooks(db.namespace, () => ({ status: 503, exitCode: 127 }));
    const result = await db.here(["adopt", "--release", "db", "--repository", "database", "-o", "json"]);
    const { workloads, changes } = documentOf("adopt", result);
    expect([workloads[0].tried[0].reason, changes]).toEqual([expect.stringContaining("exit code 127"), []]);
  });

  it("writes nothing for another chart, a missing permission, or a release that is not deployed", async ({
    onTestFinished,
  }) => {
    const db = await site(onTestFinished);
    const refuses = async (why, ...flags) => {
      expect(await db.adopt(...flags)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(why) });
      expect(db.changes()).toEqual([]);
    };
    await refuses(/Helm has no record of a release .*\/dbx/, "--release", "dbx");
    await refuses(/is no folder|does not exist/, "--repository", "elsewhere");
    const server = "database/templates/server.yaml";
    db.repository.commit({ [server]: db.text(server).replace("Parallel", "OrderedReady") });
    await refuses(/another chart .* These files differ: templates\/server\.yaml\./, "--repository", "database");
    db.repository.revert();

    const reader = await cluster.user(db.namespace, "reader");
    await refuses(/Add the rule \{apiGroups: \[""\], resources: \[secrets\]/, "--kubeconfig", reader.kubeconfig);

    await expect(db.upgrade("replicaCount=-1")).rejects.toThrow();
    await refuses(/revision 2 of release .* is failed.* helm rollback db --namespace/);
  });
});
