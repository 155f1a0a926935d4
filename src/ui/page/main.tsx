import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { healthWord } from "../../status/health.ts";
import type { SiteView } from "../view.ts";
import { type Data, useData } from "./data.ts";
import { isTab, NamePage, Overview } from "./names.tsx";
import { Ago, Notice, Surroundings } from "./parts.tsx";
import { hrefOf, type Route, useRoute } from "./route.ts";
import { WorkloadPage } from "./workload.tsx";

function App(): JSX.Element {
  const data = useData();
  const [route, visit, search] = useRoute();
  const { site, state, away } = data;
  const [id, tab, ...key] = route.path;
  const name = site?.names.find((one) => one.id === id);
  const box = useRef<HTMLInputElement>(null);
  const lastVisit = useRef(visit);

  useEffect(() => {
    const subject =
      key.length > 0 ? name?.workloads.find((one) => one.key === key.join("/")) : (name ?? site?.names[0]);
    const state = subject && subject.health !== "Converged" && healthWord(subject.health);
    document.title = [state, key.join("/"), name?.name, "pawl"].filter(Boolean).join(" · ");
  });
  // As after a real navigation: a new view starts at its top, and one that is returned to is as it was left.
  useLayoutEffect(() => {
    if (lastVisit.current === visit) return;
    lastVisit.current = visit;
    const link = [...document.querySelectorAll("main a")].find((one) => one.getAttribute("href") === visit.link);
    const start = link ?? document.querySelector("h1");
    if (document.activeElement !== box.current && start instanceof HTMLElement) start.focus({ preventScroll: true });
    scrollTo(0, visit.scroll);
  }, [visit]);
  useEffect(() => {
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || !box.current || event.target === box.current) return;
      event.preventDefault();
      box.current.focus();
    });
  }, []);

  return (
    <Surroundings.Provider value={{ forge: site?.forge, now: away || !state ? Date.now() : state.now, visit }}>
      <header>
        <nav aria-label="Where you are">
          <a class="home" href={hrefOf([])}>
            <img src="icon.svg" alt="" /> pawl
          </a>
          {name && <a href={hrefOf([name.id])}>{name.name}</a>}
          {key.length > 0 && <span>{key.join("/")}</span>}
        </nav>
        <input
          ref={box}
          type="search"
          aria-label="Search"
          placeholder="Search (press /)"
          value={route.search}
          onInput={({ currentTarget: { value } }) => search(value, key.length > 0 ? [] : undefined)}
        />
      </header>
      <main>
        <div role="status" class="freshness">
          <Freshness {...data} />
        </div>
        {site ? (
          <View key={`${id} ${tab && key}`} site={site} route={route} />
        ) : (
          !away && <p class="dim">Reading the status branches…</p>
        )}
      </main>
      <footer class="dim">
        {site?.repository}{" "}
        {state?.readAt !== undefined && (
          <>
            · read <Ago at={state.readAt} />
          </>
        )}
      </footer>
    </Surroundings.Provider>
  );
}

function Freshness({ state, away }: Data): JSX.Element | null {
  const age = state?.asOf !== undefined && `What you see is from ${new Date(state.asOf).toLocaleString()}.`;
  if (away)
    return (
      <Notice tone="bad">
        <b>pawl does not answer.</b> {age} The page keeps trying.
      </Notice>
    );
  if (state?.problem)
    return (
      <Notice tone="bad">
        <b>The repository cannot be read.</b> {age} {state.problem}
      </Notice>
    );
  return state?.overdue ? (
    <Notice tone="held">
      <b>Waiting for the repository.</b> {age}
    </Notice>
  ) : null;
}

function View({ site, route: { path, search } }: { site: SiteView; route: Route }): JSX.Element {
  const [id, tab = "workloads", ...key] = path;
  if (id === undefined) return <Overview site={site} search={search} />;
  const name = site.names.find((one) => one.id === id);
  if (name && key.length === 0 && isTab(tab)) return <NamePage name={name} tab={tab} search={search} />;
  const workload = name?.workloads.find((one) => tab === "workloads" && one.key === key.join("/"));
  if (name && workload) return <WorkloadPage name={name} workload={workload} />;
  return (
    <>
      <h1 tabIndex={-1}>Not found</h1>
      <p>
        The status has no {path.join("/")}, or no longer has. Back to the <a href={hrefOf([])}>overview</a>.
      </p>
    </>
  );
}

render(<App />, document.body);
