// Where the Nodes are. They share one network, with a bridge that joins all their Pods.
import { fileURLToPath } from "node:url";

/** The bridge, at which Pods find their gateway and DNS. */
export const GATEWAY = "10.88.0.1";
/** The Service `kubernetes`, at which Pods look for the API server. */
export const API_ADDRESS = "10.96.0.1";

export function nodesOf(count: number) {
  return Array.from({ length: count }, (_, index) => ({
    name: `node-${String.fromCharCode(97 + index)}`,
    address: `10.88.0.${index + 1}`,
    podAddresses: { rangeStart: `10.88.${index * 16 + 1}.1`, rangeEnd: `10.88.${index * 16 + 16}.254` },
  }));
}

/** The command that runs a file of this folder with these settings. */
export function commandFor(file: string, settings: object): string[] {
  return [process.execPath, "--import", "tsx", fileURLToPath(new URL(file, import.meta.url)), JSON.stringify(settings)];
}
