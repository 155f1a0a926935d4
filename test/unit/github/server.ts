import http from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listen } from "../../support/servers/listen.ts";

export const BOT = "github-actions[bot]";

export interface Answer {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

const FORBIDDEN = { status: 403, body: { message: "Resource not accessible by integration" } };
const INVALID = { status: 422, body: { message: "Validation Failed" } };

/** The part of GitHub's REST API that pawl uses, as documented, for pull request 7 of shop/ops. */
export async function serveGitHub() {
  const state = {
    /** The user of a personal token. A workflow's token has none. */
    login: undefined as string | undefined,
    readOnly: false,
    head: "",
    longestBody: 65_536,
    comments: [] as { id: number; body: string; user: { login: string } }[],
    statuses: [] as { commit: string; state: string; context: string; description: string; target_url?: string }[],
    requests: [] as string[],
    /** May answer in place of the API, or call on it and answer something else. */
    intercept: undefined as ((request: string, proceed: () => Answer) => Answer | undefined) | undefined,
    add(login: string, body: string) {
      state.comments.push({ id: ++lastId, body, user: { login } });
    },
  };
  let lastId = 0;

  function answer(method: string, url: URL, sent): Answer {
    const route = `${method} ${url.pathname.replace(/^\/api\/v3(\/repos\/shop\/ops)?/, "")}`;
    const last = url.pathname.split("/").at(-1);
    if (route === "GET /user") return state.login ? { status: 200, body: { login: state.login } } : FORBIDDEN;
    if (route === "GET /pulls/7") return { status: 200, body: { head: { sha: state.head } } };
    if (route === "GET /issues/7/comments") {
      const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
      const page = Number(url.searchParams.get("page") ?? 1);
      const link = (to: number, rel: string) =>
        `<${url.origin}${url.pathname}?per_page=${size}&page=${to}>; rel="${rel}"`;
      const links = [page > 1 && link(page - 1, "prev"), page * size < state.comments.length && link(page + 1, "next")];
      const headers = { link: links.filter(Boolean).join(", ") };
      return { status: 200, headers, body: state.comments.slice((page - 1) * size, page * size) };
    }
    if (/^GET \/commits\/\w+\/status$/.test(route)) {
      const own = state.statuses.filter(({ commit }) => route.includes(commit));
      return { status: 200, body: { statuses: [...new Map(own.map((status) => [status.context, status])).values()] } };
    }
    if (method !== "GET" && state.readOnly) return FORBIDDEN;
    if (sent?.body?.length > state.longestBody) return INVALID;
    if (route === "POST /issues/7/comments") {
      state.add(state.login ?? BOT, sent.body);
      return { status: 201, body: state.comments.at(-1) };
    }
    const edited = route.startsWith("PATCH /issues/comments/") && state.comments.find(({ id }) => `${id}` === last);
    if (edited) return { status: 200, body: Object.assign(edited, { body: sent.body }) };
    if (route.startsWith("POST /statuses/")) {
      if (sent.description.length > 140 || /[\u{10000}-\u{10ffff}]/u.test(sent.description)) return INVALID;
      state.statuses.push({ commit: last, ...sent });
      return { status: 201, body: sent };
    }
    return { status: 404, body: { message: "Not Found" } };
  }

  const { port, close } = await listen(
    http.createServer(async (request, response) => {
      const url = new URL(request.url, `http://${request.headers.host}`);
      const sent = JSON.parse((await text(request)) || "null");
      const line = `${request.method} ${url.pathname}`;
      state.requests.push(line);
      const proceed = () =>
        request.headers.authorization === "Bearer token" && request.headers["user-agent"]
          ? answer(request.method, url, sent)
          : { status: 401, body: { message: "Bad credentials" } };
      const { status, headers, body } = state.intercept?.(line, proceed) ?? proceed();
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    }),
  );
  onTestFinished(close);
  return Object.assign(state, { url: `http://127.0.0.1:${port}/api/v3` });
}
