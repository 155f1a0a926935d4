import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { NameView, SiteView } from "../view.ts";
import { Diagnostics, matchingWorkloads, Objects, Operations, Workloads } from "./lists.tsx";
import { Ago, Commit, Notice, Phase, Stall, Surroundings, toneOf, workloadHref } from "./parts.tsx";
import { hrefOf, matches } from "./route.ts";

/** Longer than the default progress deadline, after which a running pawl would have said something. */
const SILENT_MS = 15 * 60_000;
/** The overview shows all that needs a look, and fills up to this many rows with what is well. */
const ROWS_AT_REST = 5;

export const TABS = {
  workloads: ["Workloads", Workloads],
  operations: ["Operations", Operations],
  objects: ["Objects", Objects],
  diagnostics: ["Diagnostics", Diagnostics],
} as const;

export type Tab = keyof typeof TABS;

export function Overview({ site, search }: { site: SiteView; search: string }): JSX.Element {
  const names = site.names.filter(
    (name) => matches(search, name.name, name.health) || matchingWorkloads(name, search).length > 0,
  );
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
  const all = matchingWorkloads(name, search);
  const shown = all.filter(({ health }, index) => search || health !== "Converged" || index < ROWS_AT_REST);
  return (
    <section class={`card name ${toneOf(name.health)}`}>
      <h2>
        <a href={hrefOf([name.id])}>{name.name}</a> <Phase of={name.health} />
      </h2>
      <Provenance name={name} />
      <Warnings name={name} />
      <p>{name.summary}</p>
      {shown.length > 0 && <Workloads name={name} workloads={shown} />}
      {shown.length < all.length && (
        <p>
          <a href={hrefOf([name.id])}>All {all.length.toLocaleString("en")} Workloads</a>
        </p>
      )}
    </section>
  );
}

export function NamePage({ name, tab, search }: { name: NameView; tab: Tab; search: string }): JSX.Element {
  const [, List] = TABS[tab];
  return (
    <>
      <h1 tabIndex={-1}>
        {name.name} <Phase of={name.health} />
      </h1>
      <Provenance name={name} />
      <Warnings name={name} />
      <nav class="tabs" aria-label="Views">
        {(Object.keys(TABS) as Tab[]).map((key) => (
          <a key={key} href={hrefOf([name.id, key])} aria-current={key === tab ? "page" : undefined}>
            {TABS[key][0]} <span class="dim">{name[key].length.toLocaleString("en")}</span>
          </a>
        ))}
      </nav>
      <List key={tab} name={name} search={search} />
      {tab === "workloads" &&
        name.stalls.map((stall) => (
          <Stall key={stall.title} stall={stall} href={stall.workload && workloadHref(name, stall.workload)} />
        ))}
    </>
  );
}

function Provenance({ name }: { name: NameView }): JSX.Element {
  return (
    <p class="dim">
      <Commit id={name.commit} /> {name.subject} {name.author && `(${name.author})`} · on {name.cluster} · changed{" "}
      <Ago at={name.changedAt} />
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
