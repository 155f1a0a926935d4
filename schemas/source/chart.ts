import type { Definitions } from "../../src/api/schema.ts";
import { field, LABEL_NAME, list, manifest, object, TEXT } from "./fields.ts";

export const CHART: Definitions = {
  Chart: manifest("Chart", "A Helm chart, rendered and applied like any objects.", {
    ...LABEL_NAME,
    description: "The release's name.",
    maxLength: 53,
  }),
  ChartSpec: object("Give `path`, or else `repository`, `chart` and `version`. Paths start at this file's folder.", {
    path: field("The chart's folder or archive in this repository.", { ...TEXT, minLength: 1 }),
    repository: field("An `https://` chart repository or an `oci://` registry, without the chart's name.", TEXT),
    chart: field("The chart's name there.", TEXT),
    version: field("An exact version.", TEXT),
    digest: field("What the download must be: the archive's checksum, or the digest of its OCI manifest.", {
      ...TEXT,
      pattern: "^sha256:[0-9a-f]{64}$",
      patternErrorMessage: "sha256: and 64 hexadecimal digits",
    }),
    valuesFiles: list("Each is merged over those before it. They may be encrypted with SOPS.", TEXT),
    values: field("Merged last.", { type: "object" }),
    lookupNamespaces: list("Where the chart's `lookup` may read, besides its own namespace. `*` is all of them.", {
      ...TEXT,
      pattern: "^(\\*|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$",
      patternErrorMessage: "a namespace's name, or *",
    }),
  }),
};
