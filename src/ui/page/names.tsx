import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { healthWord } from "../../status/health.ts";
import type { NameView, SiteView } from "../view.ts";
import { Group } from "./instances.tsx";
import { Diagnostics, Objects, Operations, Workloads } from "./lists.tsx";
import { Ago, Commit, Notice, Stall, State, Surroundings, toneOf, useFirst, workloadHref } from "./parts.tsx";
import { hrefOf } from "./route.ts";
import { matches, narrowed } from "./search.ts";

/** Longer than the default progress deadline, after which a running pawl would have said something. */
const SILENT_MS = 15 * 60_000;
/** The overview shows all that needs a look, and fills up to this many rows with what is well. */
const ROWS_AT_REST = 5;
const STALLS_SHOWN = 3;

export const TABS = {
  workloads: ["Workloads", Workloads],
  operations: ["Operations", Operations],
  objects: ["Objects", Objects],
  diagnostics: ["Diagnostics", Diagnostics],
} as const;

export type Tab = keyof typeof TABS;

export function isTab(word: string): word is Tab {
  return Object.hasOwn(TABS, word);
}

const ALL_TABS = Object.keys(TABS).filter(isTab);

function hasRows(name: NameView, tab: Tab): boolean {
  return name[tab].length > 0 || (tab === "objects" && name.drift.length > 0);
}

export function Overview({ site, search }: { site: SiteView; search: string }): JSX.Element {
  const isFound = (name: NameView) =>
    matches(
      search,
      name.name,
      healthWord(name.health),
      name.summary,
      name.commit.slice(0, 7),
      name.subject,
      name.author,
      name.cluster,
    ) || ALL_TABS.some((tab) => hasRows(name, tab));
  const names = site.names.map((name) => narrowed(name, search)).filter(isFound);
  return (
    <>
      <h1 tabIndex={-1}>Overview</h1>
      {site.unreadable.map(({ branch, problem }) => (
        <Notice key={branch} tone="bad">
          <b>{branch} cannot be read.</b> {problem}
        </Notice>
      ))}
      {names.length === 0 && (
        <p class="dim">
          {search
            ? "Nothing matches."
            : "This repository has no status branch yet. The first pawl reconcile creates one."}
        </p>
      )}
      {names.map((name) => (
        <NameCard key={name.id} name={name} search={search} />
      ))}
    </>
  );
}

function NameCard({ name, search }: { name: NameView; search: string }): JSX.Element {
  const all = name.workloads;
  const shown = all.filter(({ health }, index) => search || health !== "Converged" || index < ROWS_AT_REST);
  return (
    <section class={`card name ${toneOf(name.health)}`}>
      <h2>
        <a href={hrefOf([name.id])}>{name.name}</a> <State of={name.health} />
      </h2>
      <Provenance name={name} />
      <Warnings name={name} />
      <Summary name={name} />
      {shown.length > 0 && <Workloads name={name} workloads={shown} />}
      {shown.length < all.length && (
        <p>
          <a href={hrefOf([name.id])}>All {all.length.toLocaleString("en")} Workloads</a>
        </p>
      )}
      {ALL_TABS.filter((tab) => search && tab !== "workloads" && hasRows(name, tab)).map((tab) => {
        const [, List] = TABS[tab];
        return <List key={tab} name={name} search={search} />;
      })}
    </section>
  );
}

export function NamePage({ name: whole, tab, search }: { name: NameView; tab: Tab; search: string }): JSX.Element {
  const [[, List], name] = [TABS[tab], narrowed(whole, search)];
  const [stalls, moreStalls] = useFirst("stalls", tab === "workloads" ? name.stalls : [], STALLS_SHOWN);
  return (
    <>
      <h1 tabIndex={-1}>
        {name.name} <State of={name.health} />
      </h1>
      <Warnings name={name} />
      {stalls.map((stall) => (
        <Stall key={stall.title} stall={stall} href={stall.workload && workloadHref(name, stall.workload)} />
      ))}
      {moreStalls}
      <Provenance name={name} />
      {stalls.length === 0 && <Summary name={name} />}
      <nav class="tabs" aria-label="Views">
        {ALL_TABS.map((key) => (
          <a key={key} href={hrefOf([name.id, key], search)} aria-current={key === tab ? "page" : undefined}>
            {TABS[key][0]} <span class="dim">{name[key].length.toLocaleString("en")}</span>
          </a>
        ))}
      </nav>
      {tab === "workloads" &&
        !search &&
        name.groups
          .filter(({ turns }) => turns.length > 0)
          .map((group) => <Group key={group.workloads[0]} name={name} group={group} />)}
      <List key={tab} name={name} search={search} />
    </>
  );
}

function Summary({ name }: { name: NameView }): JSX.Element {
  return name.health === "Failed" ? <Failures name={name} /> : <p>{name.summary}</p>;
}

/** Those of one Workload, if `of` is its key. */
export function Failures({ name, of }: { name: NameView; of?: string }): JSX.Element | false {
  const failures = name.failures.filter(({ workload }) => workload === (of ?? workload));
  return (
    failures.length > 0 && (
      <Notice tone="bad">
        <b>{failures.at(-1)?.text}</b>
        {failures.length > 1 && ` (and ${failures.length - 1} more)`}
        <br />A <a href={hrefOf([name.id, "operations"], "failed")}>failed Operation</a> is marked until its file is
        removed, or another of its type succeeds.
      </Notice>
    )
  );
}

function Provenance({ name }: { name: NameView }): JSX.Element {
  return (
    <p class="dim">
      Latest commit <Commit id={name.commit} /> {name.subject} {name.author && `(${name.author})`} · on {name.cluster} ·
      changed <Ago at={name.changedAt} />
      {name.live && " · live"}
    </p>
  );
}

/** What changes how the rest is to be read. */
export function Warnings({ name }: { name: NameView }): JSX.Element {
  const { health, upheld, unread, suspensions, changedAt, live } = name;
  const isSilent =
    useContext(Surroundings).now - Date.parse(changedAt) > SILENT_MS && health === "Progressing" && !live;
  return (
    <>
      {health === "Invalid" && (
        <Notice tone="bad">
          <b>
            Nothing of <Commit id={name.commit} /> is applied.
          </b>{" "}
          {upheld && (
            <>
              pawl upholds <Commit id={upheld} />.{" "}
            </>
          )}
          See the <a href={hrefOf([name.id, "diagnostics"])}>diagnostics</a>.
        </Notice>
      )}
      {unread && (
        <Notice tone="held">
          <b>The branch has moved on</b> to <Commit id={unread} />, which this status does not cover yet.
        </Notice>
      )}
      {isSilent && (
        <Notice tone="held">
          <b>This may be old.</b> Work was under way <Ago at={changedAt} />, and nothing has been written since. Is pawl
          running?
        </Notice>
      )}
      {suspensions.map(({ text, command }) => (
        <Notice key={command} tone="held">
          <b>{text}.</b> To lift that: <code class="whole">{command}</code>
        </Notice>
      ))}
    </>
  );
}
