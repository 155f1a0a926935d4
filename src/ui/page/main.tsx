import { type JSX, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { SiteView } from "../view.ts";
import { type Data, useData } from "./data.ts";
import { NamePage, Overview, TABS, type Tab, Warnings } from "./names.tsx";
import { Ago, Notice, Surroundings } from "./parts.tsx";
import { hrefOf, type Route, useRoute } from "./route.ts";
import { WorkloadPage } from "./workload.tsx";

function App(): JSX.Element {
  const data = useData();
  const [route, search] = useRoute();
  const { site, state, away } = data;
  const [id, tab, ...key] = route.path;
  const name = site?.names.find((one) => one.id === id);
  const box = useRef<HTMLInputElement>(null);
  const place = route.path.join("/");
  const lastPlace = useRef(place);

  useEffect(() => {
    const health = (name ?? site?.names[0])?.health;
    document.title = [health !== "Converged" && health, key.join("/"), name?.name, "pawl"].filter(Boolean).join(" · ");
  });
  // A keyboard or a screen reader starts at the top of a new view, as it would after a real navigation.
  useEffect(() => {
    if (lastPlace.current !== place) document.querySelector("h1")?.focus();
    lastPlace.current = place;
  }, [place]);
  useEffect(() => {
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || !box.current || event.target === box.current) return;
      event.preventDefault();
      box.current.focus();
    });
  }, []);

  return (
    <Surroundings.Provider value={{ forge: site?.forge, now: away || !state ? Date.now() : state.now }}>
      <header>
        <nav aria-label="Where you are">
          <a class="home" href={hrefOf([])}>
            <img src="icon.svg" alt="" /> pawl
          </a>
          {name && <a href={hrefOf([name.id])}>{name.name}</a>}
          {key.length > 0 && <span>{key.join("/")}</span>}
        </nav>
        {key.length === 0 && (
          <input
            ref={box}
            type="search"
            aria-label="Search"
            placeholder="Search (press /)"
            value={route.search}
            onInput={(event) => search(event.currentTarget.value)}
          />
        )}
      </header>
      <main>
        <div role="status">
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
  const at = (time: number | undefined) =>
    time !== undefined && `What you see is from ${new Date(time).toLocaleString()}.`;
  if (away)
    return (
      <Notice tone="bad">
        <b>pawl does not answer.</b> {at(state?.now)} The page keeps trying.
      </Notice>
    );
  if (state?.problem)
    return (
      <Notice tone="bad">
        <b>The repository cannot be read.</b> {at(state.readAt)} {state.problem}
      </Notice>
    );
  return state?.overdue ? (
    <Notice tone="held">
      <b>Waiting for the repository.</b> {at(state.readAt)}
    </Notice>
  ) : null;
}

function View({ site, route: { path, search } }: { site: SiteView; route: Route }): JSX.Element {
  const [id, tab = "workloads", ...key] = path;
  if (id === undefined) return <Overview site={site} search={search} />;
  const name = site.names.find((one) => one.id === id);
  if (name && key.length === 0 && Object.hasOwn(TABS, tab))
    return <NamePage name={name} tab={tab as Tab} search={search} />;
  const workload = name?.workloads.find((one) => tab === "workloads" && one.key === key.join("/"));
  if (name && workload)
    return (
      <>
        <Warnings name={name} />
        <WorkloadPage name={name} workload={workload} />
      </>
    );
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
