import { useCallback, useEffect, useRef, useState } from "preact/hooks";

/** It is kept in the fragment, so that the page also works under a proxy's prefix. */
export interface Route {
  readonly path: readonly string[];
  readonly search: string;
}

export function hrefOf(path: readonly string[], search = ""): string {
  return `#/${path.map(encodeURIComponent).join("/")}${search && `?${new URLSearchParams({ q: search })}`}`;
}

function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(1).split("?", 2);
  // URLSearchParams decodes what decodeURIComponent would throw on.
  const decode = (part: string) => new URLSearchParams(`_=${part}`).get("_") ?? "";
  return { path: path.split("/").filter(Boolean).map(decode), search: new URLSearchParams(query).get("q") ?? "" };
}

/** What is put back when the browser returns to an entry of its history. */
export interface Visit {
  /** By list: how many of its rows were shown. */
  readonly rows: Map<string, number>;
  scroll: number;
  /** The link by which it was left. */
  link?: string | null;
}

const visits = new Map<unknown, Visit>();

function currentVisit(): Visit {
  if (history.state === null) history.replaceState(Math.random(), "");
  const visit = visits.get(history.state) ?? { rows: new Map(), scroll: 0 };
  visits.set(history.state, visit);
  return visit;
}

/** The route and its visit, and a way to search. Only a search that leads `elsewhere` adds to the browser's history. */
export function useRoute(): readonly [Route, Visit, (search: string, elsewhere?: readonly string[]) => void] {
  const [{ route, visit }, setPlace] = useState(() => ({ route: currentRoute(), visit: currentVisit() }));
  const shown = useRef(visit);
  const arrive = useCallback(() => {
    Object.assign(shown.current, { scroll: scrollY, link: document.activeElement?.getAttribute("href") });
    shown.current = currentVisit();
    setPlace({ route: currentRoute(), visit: shown.current });
  }, []);
  useEffect(() => {
    // The browser would scroll before the view is there to be scrolled.
    history.scrollRestoration = "manual";
    addEventListener("hashchange", arrive);
  }, [arrive]);
  const search = (text: string, elsewhere?: readonly string[]) => {
    if (elsewhere) history.pushState(null, "", hrefOf(elsewhere, text));
    else history.replaceState(history.state, "", hrefOf(route.path, text));
    arrive();
  };
  return [route, visit, search];
}
