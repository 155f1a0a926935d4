import { type JsonObject, stringAt } from "../json.ts";

/** The server goes by the image's tag, even beside a digest. With neither, the tag is `latest`. */
export function defaultPullPolicy(container: JsonObject): "Always" | "IfNotPresent" {
  return /:latest(@|$)|^([^@]*\/)?[^/:@]+$/.test(stringAt(container, "image") ?? "") ? "Always" : "IfNotPresent";
}
