import { randomUUID } from "node:crypto";
import { formatTime } from "../../status/document.ts";
import type { Stall, Status, StatusPhase } from "../../status/index.ts";
import { safeLine } from "../../status/plain-text.ts";
import type { EventName, News } from "./news.ts";

const LONGEST_LINE = 500;
const MOST_SUBJECTS = 100;

/** The body of one POST. schemas/notification.schema.json describes it. */
export interface Notification {
  readonly version: 1;
  /** The same in each attempt to deliver it. */
  readonly id: string;
  /** Not `type`, which Mattermost takes for its own. */
  readonly event: EventName;
  readonly text: string;
  readonly at: string;
  readonly name: string;
  readonly simulated: boolean;
  readonly commit: string;
  readonly phase: StatusPhase;
  readonly subjects: readonly string[];
  readonly stall?: Stall;
}

export function notificationOf({ event, lines, subjects, stall }: News, status: Status, now: number): Notification {
  const { name, simulated, commit, phase } = status;
  const [headline, ...rest] = lines;
  const from = ["pawl", name !== "default" && name, simulated && "(simulated)"].filter(Boolean).join(" ");
  const text = [`${from}: ${headline}`, ...rest.filter(Boolean)].map(chatLine).join("\n");
  const about = { name, simulated, commit, phase, subjects: subjects.slice(0, MOST_SUBJECTS), stall };
  return { version: 1, id: randomUUID(), event, text, at: formatTime(now), ...about };
}

/**
 * Slack obeys `<!channel>` and `<@U123>`, and Mattermost `@channel` and `[text](address)`. Both show entities as their
 * characters, and neither sees through a zero-width space.
 */
function chatLine(line: string): string {
  return safeLine(line, LONGEST_LINE)
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/@(?!sha256:)|\](?=\()/g, "$&\u200b");
}
