import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";

/** A mutating webhook on loopback for one namespace, until the test ends. `patchOf` gives an object's JSON patch. */
export async function mutateIn(t, { api, dir }, namespace, rules, patchOf) {
  const [cert, key] = ["crt", "key"].map((type) => readFileSync(join(dir, `apiserver.${type}`)));
  const seen = { calls: 0 };
  const webhook = createServer({ cert, key }, async (incoming, response) => {
    const { apiVersion, kind, request } = await json(incoming);
    seen.calls++;
    const patch = btoa(JSON.stringify(patchOf(request.object)));
    const answer = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response: answer }));
  });
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  t.onTestFinished(async () => {
    await api.delete(`/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/${namespace}`);
    webhook.close().closeAllConnections();
  });
  await api.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: namespace },
    webhooks: [
      {
        name: "mutate.pawl.dev",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { url: `https://127.0.0.1:${webhook.address().port}`, caBundle: btoa(api.credentials.ca) },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        rules,
      },
    ],
  });
  return seen;
}
