import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { type Health, healthWord } from "../../status/health.ts";
import type { StallFact } from "../../status/stall-text.ts";
import type { NameView, RolloutView, StallView, StepView } from "../view.ts";
import { hrefOf, type Visit } from "./route.ts";

/** The forge's address, the server's clock, and this entry of the browser's history. */
export const Surroundings = createContext<{ readonly forge?: string; readonly now: number; readonly visit?: Visit }>({
  now: 0,
});

const ROWS = 100;

type Word =
  RolloutView["health"] | NameView["operations"][number]["phase"] | NameView["diagnostics"][number]["severity"];
export type Tone = "good" | "busy" | "bad" | "held" | "quiet";

const TONES: Readonly<Record<Word, Tone>> = {
  Converged: "good",
  Succeeded: "good",
  Progressing: "busy",
  Running: "busy",
  Stalled: "bad",
  Invalid: "bad",
  Failed: "bad",
  error: "bad",
  Held: "held",
  AtRisk: "bad",
  Drifted: "held",
  Pending: "held",
  warning: "held",
  Cancelled: "quiet",
  Superseded: "quiet",
  notice: "quiet",
};

/** Each tone has a shape of its own, for those who see no colour. */
const SHAPES: Readonly<Record<Tone, string>> = {
  good: "M3 8.5l3.5 3.5L13 4.5",
  busy: "M13.5 8A5.5 5.5 0 1 1 8 2.5",
  bad: "M4 4l8 8M12 4l-8 8",
  held: "M5.5 3.5v9M10.5 3.5v9",
  quiet: "M4 8h8",
};

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={SHAPES[tone]} />
      </svg>
      {children}
    </span>
  );
}

export function Phase({ of }: { of: Exclude<Word, "Held"> }): JSX.Element {
  return <Badge tone={TONES[of]}>{of}</Badge>;
}

export function State({ of }: { of: Health }): JSX.Element {
  return <Badge tone={TONES[of]}>{healthWord(of)}</Badge>;
}

export function toneOf(word: Word): Tone {
  return TONES[word];
}

/** A link where the forge is known. */
export function OnForge({ path, children }: { path: string; children: ComponentChildren }): JSX.Element {
  const { forge } = useContext(Surroundings);
  return forge ? (
    <a href={`${forge}/${path}`} rel="noreferrer">
      {children}
    </a>
  ) : (
    <span>{children}</span>
  );
}

export function Commit({ id }: { id: string }): JSX.Element {
  return (
    <OnForge path={`commit/${encodeURIComponent(id)}`}>
      <code>{id.slice(0, 7)}</code>
    </OnForge>
  );
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

export function Ago({ at }: { at: string | number }): JSX.Element {
  const time = new Date(at);
  const seconds = (useContext(Surroundings).now - time.getTime()) / 1000;
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? ["second", 1];
  const text = seconds < 5 ? "just now" : new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
  return (
    <time dateTime={time.toISOString()} title={time.toLocaleString()}>
      {text}
    </time>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <p class={`notice ${tone}`}>{children}</p>;
}

export function Step({ step }: { step: StepView }): JSX.Element {
  return (
    <>
      <b>{step.action}</b> {step.target} {step.destructive && <Badge tone="bad">destructive</Badge>}{" "}
      <span class="dim">{step.reason}</span>
    </>
  );
}

export function workloadHref(name: NameView, key: string): string {
  return hrefOf([name.id, "workloads", ...key.split("/")]);
}

/** What made a rollout: its commits, or why none is named. */
export function Origin({ rollout: { commits, uncredited } }: { rollout: RolloutView }): JSX.Element {
  return (
    <>
      {uncredited}
      {commits.map(({ id, subject, author, at }, index) => (
        <span key={id}>
          {index > 0 && ", and "}
          <Commit id={id} /> {subject}{" "}
          <span class="dim">
            ({author}
            {at && (
              <>
                , <Ago at={at} />
              </>
            )}
            )
          </span>
        </span>
      ))}
    </>
  );
}

export function Stall({ stall, href }: { stall: StallView; href?: string }): JSX.Element {
  return (
    <section class="stall">
      <h2>
        <Phase of="Stalled" /> {href ? <a href={href}>{stall.title}</a> : stall.title}
      </h2>
      <dl>
        {stall.facts.map((fact) => (
          <div key={fact.label + fact.text}>
            <dt>{fact.label}</dt>
            <dd>
              <Fact {...fact} />
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

function Fact({ text, literal, commit, page }: StallFact): JSX.Element {
  if (literal) return <code class="whole">{text}</code>;
  if (commit)
    return (
      <>
        <Commit id={commit} />
        {text.slice(7)}
      </>
    );
  if (!page || !/^docs\//.test(page)) return <>{text}</>;
  const at = text.lastIndexOf(page);
  return (
    <>
      {text.slice(0, at)}
      <a href={page}>{page}</a>
      {text.slice(at + page.length)}
    </>
  );
}

/** The first hundred, and more on request: a browser is slow to lay out thousands. `list` is unique in its view. */
export function useFirst<T>(
  list: string,
  items: readonly T[],
  first = ROWS,
): readonly [readonly T[], JSX.Element | false] {
  const { visit } = useContext(Surroundings);
  const [, redraw] = useState(0);
  const limit = visit?.rows.get(list) ?? first;
  const showMore = () => {
    visit?.rows.set(list, limit * 4);
    redraw((times) => times + 1);
  };
  const more = items.length > limit && (
    <button type="button" onClick={showMore}>
      Show more ({(items.length - limit).toLocaleString("en")} not shown)
    </button>
  );
  return [items.slice(0, limit), more];
}

interface TableProps<T> {
  /** Whose table it is, since the overview has those of several names. */
  readonly of: string;
  readonly headings: readonly string[];
  readonly items: readonly T[];
  readonly keyOf: (item: T) => string;
  readonly cells: (item: T) => readonly ComponentChildren[];
  readonly empty: string;
}

export function Table<T>({ of, headings, items, keyOf, cells, empty }: TableProps<T>): JSX.Element {
  const [shown, more] = useFirst(`${of} ${headings[0]}`, items);
  if (items.length === 0) return <p class="dim">{empty}</p>;
  return (
    <>
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((item) => (
            <tr key={keyOf(item)}>
              {cells(item).map((cell, column) => (
                <td key={headings[column]}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
