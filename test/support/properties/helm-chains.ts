// Takes two releases of one chart through a seeded chain of edits: with `helm upgrade --install` in one namespace, and
// with pawl in another. After each edit the two must hold the same, but for which random values they drew.

import { createHash, createPrivateKey, X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { yaml } from "../../unit/manifest/load.ts";
import { at, sharedCluster } from "../cluster/index.ts";
import { ROOT, scratch } from "../pawl.ts";
import { chart } from "../renderers.ts";
import { random } from "../simulation/random.ts";
import { chartProject, decoded, filesUnder } from "../sites/chart-project.ts";
import { lines } from "../sites/plain-project.ts";

const flip = (name: string) => (values) => ({ [name]: !values[name] });

/** Each gives the values that change. `token` is encrypted for pawl, and `outside` is a Secret of the user's. */
const EDITS = {
  "another host": (_values, step) => ({ host: `host-${step}.example` }),
  "another image": (_values, step) => ({ image: `db:${step + 1}` }),
  "another size": ({ replicas = 1 }) => ({ replicas: 3 - replicas }),
  "a new token": (_values, step) => ({ token: `secret-token-${step}` }),
  "a new key outside": (_values, step) => ({ outside: `secret-outside-${step}` }),
  "a renamed key": (_values, step) => ({ cookieKey: `cookie-${step}` }),
  "a URL": flip("url"),
  "a copy of the authority": flip("caBundle"),
  "other arguments first": flip("quietFirst"),
  "a subchart": ({ relay }) => ({ relay: { enabled: !relay?.enabled } }),
};

const RANDOM = {
  pem: /-----BEGIN [^-]+-----[^-]+-----END [^-]+-----/g,
  checksum: /\b[0-9a-f]{64}\b/g,
  id: /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g,
  password: /\b[A-Za-z0-9]{21}\b/g,
  cookie: /\b[A-Za-z0-9]{23}\b/g,
};

/** What the release has made, by kind and name, with a Secret's values decoded. */
async function objectsOf(namespace: string, group: string, release: string) {
  const { api } = sharedCluster();
  const parts = {
    [at("secrets", namespace)]: decoded,
    [at("configmaps", namespace)]: ({ data = {} }) => ({ ...data, bundle: data.bundle && atob(data.bundle) }),
    [at("deployments", namespace)]: ({ spec }) => spec,
    [at("statefulsets", namespace)]: ({ spec }) => ({ ...spec, updateStrategy: undefined }),
    [at("jobs", namespace)]: ({ spec, status }) => [spec.template.spec.containers, status.succeeded],
    [`/apis/${group}/v1/namespaces/${namespace}/books`]: ({ spec }) => spec,
  };
  const found = {};
  for (const [path, part] of Object.entries(parts)) {
    for (const object of await api.list(path)) {
      const { name } = object.metadata;
      if (name.split("-")[0] === release) found[`${path.split("/").at(-1)} ${name}`] = part(object);
    }
  }
  return found;
}

/** The objects with a number for each random value, so that only where a value is repeated shows. */
function numbered(objects, namespace: string) {
  const drawn = Object.fromEntries(Object.keys(RANDOM).map((kind) => [kind, []]));
  const number = (text: string, [kind, pattern]) =>
    text.replace(pattern, (found) => {
      const value = found.replace(/\s+/g, "");
      if (!drawn[kind].includes(value)) drawn[kind].push(value);
      return `<${kind} ${drawn[kind].indexOf(value)}>`;
    });
  const shape = JSON.parse(JSON.stringify(objects), (_key, value) =>
    typeof value === "string" ? Object.entries(RANDOM).reduce(number, value.replaceAll(namespace, "NAMESPACE")) : value,
  );
  return { shape, drawn };
}

/** What is made from a random value must be made from the one that was kept. */
function expectCoherent(objects, release: string, host = "one.example") {
  const [{ password, proof }, tls] = [objects[`secrets ${release}-auth`], objects[`secrets ${release}-tls`]];
  expect(proof).toBe(createHash("sha256").update(`${password} ${host}`).digest("hex"));
  const [authority, leaf] = [new X509Certificate(tls["ca.crt"]), new X509Certificate(tls["tls.crt"])];
  expect([leaf.verify(authority.publicKey), leaf.checkPrivateKey(createPrivateKey(tls["tls.key"]))]).toEqual([
    true,
    true,
  ]);
  expect(leaf.subjectAltName).toBe(`DNS:${host}`);
}

/** With `adoptAfter`, Helm makes that many of the edits in pawl's namespace too, and pawl then adopts the releases. */
export async function checkAgainstHelm(seed: number, { major, steps, adoptAfter = -1 }, onFinished) {
  const [cluster, dice] = [sharedCluster(), random(seed)];
  const project = await chartProject(`helm${major}`, onFinished, major);
  const [ours, theirs] = [project.namespace, await cluster.namespace("oracle")];
  const group = `${ours}.example`;
  onFinished(() => cluster.api.delete(at("customresourcedefinitions", "", `books.${group}`)));
  const files = Object.entries(filesUnder(join(ROOT, "test/fixtures/charts/ledger"), "ledger/"));
  // Nothing records what an object held before Helm's last upgrade, so an adopted release cannot show it.
  const prepared = (text) =>
    text
      .replaceAll("ledger.example", group)
      .replace(adoptAfter < 0 ? /^(?!)/ : /^ +(settings-existed|previous-host).*\n/gm, "");
  const gate = {
    apiVersion: "pawl.dev/v1",
    kind: "Workload",
    metadata: { name: "east" },
    spec: { statefulSet: "east" },
  };
  project.repository.commit({
    ...Object.fromEntries(files.map(([path, text]) => [path, prepared(text)])),
    "gate.yaml": yaml(gate),
  });

  const values = { east: { token: "secret-token" }, west: { token: "secret-token" } };
  const last = {};
  const secrets = new Set<string>();
  const setOutside = (key) =>
    Promise.all(
      [ours, theirs].map((namespace) =>
        cluster.api.apply({
          apiVersion: "v1",
          kind: "Secret",
          metadata: { namespace, name: "outside" },
          data: { key: btoa(key) },
        }),
      ),
    );
  const upgrade = (release, namespace) => {
    const file = join(scratch(), "values.yaml");
    writeFileSync(file, yaml(values[release]));
    return project.helm(["upgrade", "--install", release, "ledger", "-f", file], namespace);
  };
  const filesOf = (release, change) => {
    const { token, ...plain } = values[release];
    const spec = { path: "ledger", valuesFiles: [`${release}.enc.yaml`], values: plain };
    return {
      [`${release}.yaml`]: yaml(chart(spec, { name: release })),
      ...(change.token && { [`${release}.enc.yaml`]: project.key.encrypt("values.yaml", yaml({ token })) }),
    };
  };

  await setOutside("secret-outside");
  const story = [];
  for (let step = 0; step <= steps; step++) {
    // A Secret outside is both releases', and Helm sees it only in an upgrade.
    const names = step === 0 ? [] : [dice.pick(Object.keys(EDITS)), dice.pick(Object.keys(EDITS))];
    const edited =
      step === 0 || names.includes("a new key outside") ? ["east", "west"] : [dice.pick(["east", "east", "west"])];
    story.push(`${edited}: ${names.join(", ") || "installed"}`);
    for (const release of edited) {
      const changes = names.map((name) => EDITS[name](values[release], step));
      const { outside, ...change } = Object.assign({ note: `step ${step}` }, ...changes);
      if (outside) await setOutside(outside);
      Object.assign(values[release], change);
      project.repository.commit(filesOf(release, step === 0 ? values[release] : change));
      for (const value of [outside ?? "secret-outside", values[release].token]) secrets.add(value);
    }
    if (step <= adoptAfter) for (const release of edited) await upgrade(release, ours);
    if (step >= adoptAfter) {
      const isKnown = step > Math.max(0, adoptAfter) && edited.length === 1;
      const planned = lines(isKnown ? await project.plan() : await project.livePlan());
      const { stdout, code, output } = await project.command(
        ["reconcile", "--timeout", "180s", "-o", "json"],
        project.key.env,
      );
      expect(code, `${story.join("\n")}\n${output}`).toBe(0);
      const status = JSON.parse(stdout);
      const taken = lines({ steps: status.steps.filter((one) => one.at > (last.changedAt ?? "")) });
      last.changedAt = status.steps
        .map((one) => one.at)
        .sort()
        .at(-1);
      expect(new Set(taken), story.join("\n")).toEqual(new Set(planned));
    }
    for (const release of edited) await upgrade(release, theirs);
    if (step < adoptAfter) continue;

    for (const release of ["east", "west"]) {
      const objects = await objectsOf(ours, group, release);
      const { shape, drawn } = numbered(objects, ours);
      expect(shape, story.join("\n")).toEqual(numbered(await objectsOf(theirs, group, release), theirs).shape);
      expectCoherent(objects, release, values[release].host);
      for (const value of [...drawn.password, ...drawn.cookie]) secrets.add(value);

      // Unlike under Helm, each value is drawn once, and what is made from it changes only with what it covers.
      const now = {
        kept: [drawn.password, drawn.cookie],
        host: values[release].host,
        tls: objects[`secrets ${release}-tls`],
        covered: JSON.stringify(objects[`secrets ${release}-cookie`]),
        checksum: objects[`deployments ${release}-proxy`].template.metadata.annotations["checksum/cookie"],
      };
      const before = last[release] ?? now;
      const same = (part) => JSON.stringify(now[part]) === JSON.stringify(before[part]);
      expect([same("kept"), same("tls"), same("checksum")], story.join("\n")).toEqual([
        true,
        same("host"),
        same("covered"),
      ]);
      last[release] = now;
    }
  }

  await project.expectQuietRun();
  await project.expectNowhere(...secrets);
}
