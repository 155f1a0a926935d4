import { GitFailure, quoteOutput } from "./failure.ts";

// The framing of gitprotocol-common(5).
export const FLUSH = "0000";
export const DELIMITER = "0001";
const BANDS = { data: 1, progress: 2, error: 3 };

/** Frames lines of text. A flush or a delimiter stands for itself. */
export function framed(lines: readonly string[]): Buffer {
  const frame = (line: string) => `${(Buffer.byteLength(line) + 5).toString(16).padStart(4, "0")}${line}\n`;
  return Buffer.from(lines.map((line) => (line === FLUSH || line === DELIMITER ? line : frame(line))).join(""));
}

/** Splits packets, up to the first that is malformed or cut short. A flush or a delimiter has no data. */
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

export interface Answer {
  readonly lines: readonly string[];
  /** What came on the side band: a pack, or the report of a push. */
  readonly data: Buffer;
  /** What the server and its hooks had to say. */
  readonly remarks: string;
}

/**
 * Throws on the server's error, and on an answer that was cut short, since a shorter list of refs would read as a lost
 * branch. It overwrites `answer`, so that a large pack is not copied.
 */
export function readAnswer(answer: Buffer, location: string): Answer {
  const lines: string[] = [];
  let [size, remarks, complete] = [0, "", false];
  for (const { data, end } of packets(answer)) {
    complete = data === undefined && end === answer.length && answer.toString("latin1", end - 4) === FLUSH;
    if (data === undefined) continue;
    if (data[0] === BANDS.data) size += data.copy(answer, size, 1);
    else if (data[0] === BANDS.progress) remarks += data.toString("utf8", 1);
    else {
      const line = data.toString().replace(/\n$/, "");
      if (data[0] === BANDS.error || line.startsWith("ERR ")) throw refusal(location, line.replace(/^ERR /, ""));
      lines.push(line);
    }
  }
  const onlyHeading = lines.length === 1 && lines[0]?.startsWith("# service=") && answer.length === lines[0].length + 9;
  if (!complete || onlyHeading) throw new GitFailure("unreachable", `the answer from ${location} was cut short`);
  return { lines, data: answer.subarray(0, size), remarks };
}

export function refusal(location: string, reason: string): GitFailure {
  // In the words of git, and of JGit.
  const problem = /not our ref|want \S+ not valid/.test(reason) ? "no-ref" : "rejected";
  return new GitFailure(problem, `${location} answered: ${quoteOutput(reason)}`);
}
