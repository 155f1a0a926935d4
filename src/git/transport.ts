import type { HttpClient } from "isomorphic-git";
import { GitFailure, quoteOutput } from "./failure.ts";

export type Service = "git-upload-pack" | "git-receive-pack";

export interface Transport {
  readonly location: string;
  /** Version 2 lists refs by prefix, but takes two exchanges. */
  readonly protocolVersion: 1 | 2;
  /** The answer of git's smart HTTP protocol: the advertisement when there is no body, else the result. */
  exchange(service: Service, body: Buffer | undefined, version: 1 | 2): Promise<Buffer>;
}

/** isomorphic-git wants an HTTP URL. The transport alone knows the address, so its errors cannot leak one. */
export const PLACEHOLDER_URL = "http://repository.invalid";

export const FLUSH = "0000";

export function packet(text: string): Buffer {
  const data = Buffer.from(text, "latin1");
  return Buffer.concat([Buffer.from((data.length + 4).toString(16).padStart(4, "0")), data]);
}

/** Splits git's packet lines, up to the first that is malformed or cut short. A flush has no data. */
export function* packets(stream: Buffer): Generator<{ readonly data?: Buffer; readonly end: number }> {
  for (let start = 0; ; ) {
    const header = stream.toString("latin1", start, start + 4);
    if (!/^[0-9a-f]{4}$/i.test(header)) return;
    const length = Number.parseInt(header, 16);
    const end = start + Math.max(length, 4);
    if (end > stream.length) return;
    yield { data: length < 4 ? undefined : stream.subarray(start + 4, end), end };
    start = end;
  }
}

/** `peeled` keeps what tags point to. A fetch must not see that: isomorphic-git would ask for it, and git refuses. */
export function httpClient(transport: Transport, { peeled = false } = {}): HttpClient {
  return {
    async request({ url, method, headers, body }) {
      const service = url.endsWith("git-receive-pack") ? "git-receive-pack" : "git-upload-pack";
      const chunks: Uint8Array[] = [];
      for await (const chunk of body ?? []) chunks.push(chunk);
      const sent = method === "POST" ? Buffer.concat(chunks) : undefined;
      const answer = await transport.exchange(service, sent, headers?.["Git-Protocol"] ? 2 : 1);
      checkComplete(answer, transport.location);
      return {
        url,
        statusCode: 200,
        statusMessage: "OK",
        headers: { "content-type": `application/x-${service}-${sent ? "result" : "advertisement"}` },
        body: streamOf(sent ? answer : readableAdvertisement(answer, transport.location, peeled)),
      };
    },
  };
}

async function* streamOf(content: Buffer): AsyncIterableIterator<Uint8Array> {
  yield content;
}

/** isomorphic-git takes an answer that was cut short for a shorter list of refs, which would read as a lost branch. */
export function checkComplete(answer: Buffer, location: string): void {
  let complete = false;
  for (const { data, end } of packets(answer)) {
    const start = data?.toString("latin1", 0, 10) ?? "";
    if (start.startsWith("ERR ") || start.startsWith("\x03")) {
      const said = quoteOutput(String(data).replace(/^ERR /, ""));
      throw new GitFailure(/not our ref/.test(said) ? "no-ref" : "rejected", `${location} answered: ${said}`);
    }
    complete = data === undefined && end === answer.length;
  }
  const onlyHeading = /^.{4}# service=\S+\n0000$/.test(answer.toString("latin1", 0, 64));
  if (!complete || onlyHeading) throw new GitFailure("unreachable", `the answer from ${location} was cut short`);
}

/** Works around what isomorphic-git misreads: a shallow server's boundary, and a HEAD that names no branch. */
function readableAdvertisement(answer: Buffer, location: string, peeled: boolean): Buffer {
  const lines = [...packets(answer)].map(({ data }) => data?.toString("latin1"));
  if (lines.some((line) => /(^|[\0 ])object-format=sha256/.test(line ?? ""))) {
    throw new GitFailure("unsupported", `${location} uses SHA-256 object ids; pawl reads SHA-1 repositories only`);
  }
  return Buffer.concat(
    lines
      .filter((line) => !line?.startsWith("shallow ") && (peeled || !line?.trimEnd().endsWith("^{}")))
      .map((line) => {
        if (line === undefined) return Buffer.from(FLUSH);
        const lacksHead = line.includes("\0") && !line.includes("symref=HEAD:");
        return packet(lacksHead ? `${line.trimEnd()} symref=HEAD:refs/unborn \n` : line);
      }),
  );
}
