import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { ignoredPointers } from "../../../src/api/bodies/object-body.ts";
import { scratch } from "../../support/pawl.ts";
import { chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { isBefore } from "../../support/tools.ts";
import { said, valid, yaml } from "../../unit/manifest/load.ts";
import { ALL_VALUES } from "./one-chart.ts";

useRenderers();

describe.concurrent("helmCharts in a kustomization", () => {
  const templates = { "a.yaml": ALL_VALUES, "b.yaml": dataTemplate("Secret", "p: {{ randAlpha 9 | b64enc }}") };
  const files = (entry) => ({
    ...chartFiles("charts/app", templates, { values: "a: 0\nb: 0" }),
    "one.yaml": "a: 1\nc: 1",
    "two.yaml": "c: 2",
    "kustomization.yaml": yaml({
      namePrefix: "prod-",
      helmCharts: [{ name: "app", releaseName: "bus", valuesInline: { a: 3, d: 3 }, ...entry }],
    }),
  });

  it.each([
    [{ valuesFiles: ["one.yaml"] }, 'UnknownField.*Did you mean "valuesFile"'],
    [{ nameTemplate: "a" }, "UnknownField.*Use releaseName"],
    [{ valuesMerge: "marge" }, 'InvalidValue.*Did you mean "merge"'],
    [{ valuesInline: "a: 1" }, "WrongType.*a map"],
    [{ additionalValuesFiles: "two.yaml" }, "WrongType.*a list"],
    [{ includeCRDs: "true" }, "WrongType.*true or false"],
  ])("refuses the slip %j", async (entry, words) => {
    expect(await said(files(entry))).toEqual([expect.stringMatching(`^kustomization.yaml:[5-9]:\\d+ error ${words}`)]);
  });

  it.each([
    {},
    { valuesFile: "one.yaml", additionalValuesFiles: ["two.yaml"] },
    { valuesFile: "one.yaml", valuesMerge: "merge" },
    // The kustomize in an older kubectl merges these in another way.
    ...(isBefore("1.34") ? [] : [{ valuesMerge: "merge" }]),
    { valuesFile: "one.yaml", valuesMerge: "replace" },
  ])("gets the values that kustomize would give it: %j", async (entry) => {
    const folder = scratch();
    for (const [path, text] of Object.entries(files(entry))) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text as string);
    }
    // This kustomize refuses any Helm but 3, though it uses nothing that 4 has changed.
    const helm = join(folder, "helm");
    writeFileSync(helm, '#!/bin/sh\n[ "$1" = version ] && echo v3.19.0 || exec helm "$@"\n', { mode: 0o755 });
    const theirs = execFileSync("kubectl", ["kustomize", "--enable-helm", "--helm-command", helm, folder]);
    const [ours, expected] = [await valid(files(entry)), await valid({ "a.yaml": theirs })];
    expect(ours.objects[0].body).toEqual(expected.objects[0].body);
  });

  it("keeps its random values apart, through the overlay", async () => {
    const [, secret] = (await valid(files({}), { reveal: true })).objects;
    expect([secret.name, ignoredPointers(secret.body)]).toEqual(["prod-bus-app", ["/data/p"]]);
    expect(atob((await secret.generate()).data.p)).toMatch(/^[A-Za-z]{9}$/);
  });
});
