import { useEffect, useState } from "preact/hooks";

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

/** The route, and a way to change its search that adds nothing to the browser's history. */
export function useRoute(): readonly [Route, (search: string) => void] {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => addEventListener("hashchange", () => setRoute(currentRoute())), []);
  const search = (text: string) => {
    history.replaceState(null, "", hrefOf(route.path, text));
    setRoute(currentRoute());
  };
  return [route, search];
}

/** Whether every word of the search is in one of the texts. */
export function matches(search: string, ...texts: readonly (string | undefined)[]): boolean {
  const whole = texts.join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => whole.includes(word));
}
