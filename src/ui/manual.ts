import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { anchorOf } from "../status/markdown.ts";

/** A page of the manual that pawl was built with. `path` is where it is served, as `/docs/stalls.md`. */
export function manualPage(markdown: string, path: string): string {
  const root = "../".repeat(path.split("/").length - 2);
  // Of all that the manual links to, only its own pages are served.
  const isServed = (href: string) => /^\/docs\/.*\.md$/.test(new URL(href, `file://${path}`).pathname);
  const body = micromark(markdown.replace(/^<!--.*?-->$/gms, ""), { extensions: [gfm()], htmlExtensions: [gfmHtml()] })
    .replace(/<h(\d)>(.*?)<\/h\1>/g, (_, level: string, title: string) => {
      return `<h${level} id="${anchorOf(title.replace(/<.*?>|&\w+;/g, ""))}">${title}</h${level}>`;
    })
    .replace(/<a href="([^"]*)">(.*?)<\/a>/gs, (link, href: string, words: string) =>
      href.startsWith("https:") || isServed(href) ? link : words,
    )
    .replace(/<img .*?>/g, "");
  return `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${path.slice(1)} · pawl</title>
<link rel="icon" href="${root}icon.svg">
<link rel="stylesheet" href="${root}style.css">
<main class="manual">${body}</main>
`;
}
