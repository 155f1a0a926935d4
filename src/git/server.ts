import { GitFailure, quoteOutput } from "./failure.ts";
import { Pack } from "./pack.ts";
import { DELIMITER, FLUSH, framed, readAnswer } from "./packets.ts";
import type { Service, Transport } from "./transport.ts";

export interface Ref {
  readonly name: string;
  readonly id: string;
  /** What an annotated tag points to. */
  readonly peeled?: string;
  /** The ref that a symbolic one names. */
  readonly target?: string;
}

export interface Wish {
  readonly wants: readonly string[];
  /** How many commits back. Absent when files and folders are wanted by their ids. */
  readonly depth?: number;
  /** A commit that is already here, and those of its ancestors whose parents may not be. */
  readonly have?: { readonly commit: string; readonly shallow: readonly string[] };
  /** Every file of the commits is wanted too, even where the server could leave them out. */
  readonly whole?: boolean;
}

interface Advertisement {
  readonly version: 1 | 2;
  readonly capabilities: ReadonlySet<string>;
  /** Version 1 lists them all, unasked. */
  readonly refs: readonly Ref[];
}

/** Best first. The first sends only the objects that are named, and the second every folder below them too. */
const FILTERS = ["tree:0", "blob:none"];
const NO_COMMIT = "0".repeat(40);

/** The client's side of gitprotocol-v2(5), and of gitprotocol-pack(5) for pushes and older servers. */
export class Server {
  readonly location: string;
  readonly #transport: Transport;
  readonly #advertised = new Map<Service, Promise<Advertisement>>();
  #filters = FILTERS;

  constructor(transport: Transport) {
    this.location = transport.location;
    this.#transport = transport;
  }

  async refs(...prefixes: readonly string[]): Promise<readonly Ref[]> {
    const isFresh = !this.#advertised.has("git-upload-pack");
    const known = await this.#advertisement("git-upload-pack");
    let { refs } = known;
    if (known.version === 2) {
      const wanted = ["symrefs", "peel", ...prefixes.map((prefix) => `ref-prefix ${prefix}`)];
      const request = framed(["command=ls-refs", DELIMITER, ...wanted, FLUSH]);
      refs = (await this.#ask("git-upload-pack", request, 2)).lines.map(refFrom);
    } else if (!isFresh) {
      this.#advertised.delete("git-upload-pack");
      return this.refs(...prefixes);
    }
    return refs.filter(({ name }) => prefixes.some((prefix) => name.startsWith(prefix)));
  }

  /** Whether a fetch leaves files out, to be asked for later. */
  async filters(): Promise<boolean> {
    return this.#filterFor(await this.#advertisement("git-upload-pack")) !== undefined;
  }

  async fetch(wish: Wish): Promise<Pack> {
    const advertisement = await this.#advertisement("git-upload-pack");
    const filter = wish.whole ? undefined : this.#filterFor(advertisement);
    try {
      const request = fetchRequest(advertisement, wish, filter);
      const { data } = await this.#ask("git-upload-pack", request, advertisement.version, wish.depth === undefined);
      return await Pack.open(data);
    } catch (error) {
      // No capability says which filters a server allows.
      const isBanned = error instanceof GitFailure && error.problem === "rejected" && /filter/i.test(error.message);
      if (filter === undefined || !isBanned) throw error;
      this.#filters = this.#filters.filter((other) => other !== filter);
      return this.fetch(wish);
    }
  }

  /** Moves a ref from `old`, and from nowhere else. It returns the server's reason if that refuses. */
  async push(ref: string, old: string | undefined, commit: string, pack: Pack): Promise<string | undefined> {
    const { capabilities } = await this.#advertisement("git-receive-pack");
    const wanted = ["report-status", "side-band-64k"].filter((name) => capabilities.has(name));
    const command = framed([`${old ?? NO_COMMIT} ${commit} ${ref}\0 ${wanted.join(" ")}`, FLUSH]);
    const answer = await this.#ask("git-receive-pack", Buffer.concat([command, pack.bytes]), 1);
    const { lines } = answer.data.length > 0 ? readAnswer(answer.data, this.location) : answer;
    if (lines.includes(`ok ${ref}`)) return undefined;
    const reasons = lines.filter((line) => line !== "unpack ok").map((line) => line.replace(`ng ${ref} `, ""));
    return quoteOutput([...reasons, answer.remarks].filter(Boolean).join(": "));
  }

  #filterFor({ version, capabilities }: Advertisement): string | undefined {
    const givesById = version === 2 || capabilities.has("allow-reachable-sha1-in-want");
    return givesById && capabilities.has("filter") ? this.#filters[0] : undefined;
  }

  #advertisement(service: Service): Promise<Advertisement> {
    const version = service === "git-upload-pack" ? 2 : 1;
    const known =
      this.#advertised.get(service) ??
      this.#ask(service, undefined, version).then(({ lines }) => advertisementFrom(lines, this.location));
    this.#advertised.set(service, known);
    return known;
  }

  async #ask(...request: Parameters<Transport["exchange"]>) {
    try {
      return readAnswer(await this.#transport.exchange(...request), this.location);
    } catch (error) {
      // The repository may have moved, or its server changed.
      this.#advertised.delete(request[0]);
      throw error;
    }
  }
}

function fetchRequest({ version, capabilities }: Advertisement, wish: Wish, filter: string | undefined): Buffer {
  const wants = wish.wants.map((id) => `want ${id}`);
  const haves = wish.have ? [`have ${wish.have.commit}`] : [];
  const bounds = [
    ...(wish.depth !== undefined && capabilities.has("shallow")
      ? [...(wish.have?.shallow ?? []).map((id) => `shallow ${id}`), `deepen ${wish.depth}`]
      : []),
    ...(filter ? [`filter ${filter}`] : []),
  ];
  const options = ["ofs-delta", "no-progress"];
  if (version === 2)
    return framed(["command=fetch", DELIMITER, ...options, ...wants, ...bounds, ...haves, "done", FLUSH]);
  const used = [...options, "side-band-64k", "shallow", "filter"].filter((name) => capabilities.has(name));
  return framed([[wants[0], ...used].join(" "), ...wants.slice(1), ...bounds, FLUSH, ...haves, "done"]);
}

function advertisementFrom(all: readonly string[], location: string): Advertisement {
  const lines = all.filter((line) => !/^(# service=|shallow |version 1$)/.test(line));
  const version = lines[0] === "version 2" ? 2 : 1;
  const words =
    version === 2
      ? lines.flatMap((line) => line.replace(/^fetch=/, "").split(" "))
      : (lines[0]?.split("\0")[1]?.split(" ") ?? []);
  if (words.includes("object-format=sha256")) {
    throw new GitFailure("unsupported", `${location} uses SHA-256 object ids; pawl reads SHA-1 repositories only`);
  }
  const listed = version === 2 ? [] : lines.map((line) => refFrom(line.split("\0", 1)[0] ?? ""));
  const ids = new Map(listed.map(({ name, id }) => [name, id]));
  const head = argumentOf(words, "symref=HEAD:");
  const refs = listed
    .filter(({ name }) => !name.endsWith("^{}"))
    .map(({ name, id }) => ({ name, id, peeled: ids.get(`${name}^{}`), target: name === "HEAD" ? head : undefined }));
  return { version, capabilities: new Set(words), refs };
}

function refFrom(line: string): Ref {
  const [id = "", name = "", ...attributes] = line.split(" ");
  return { name, id, peeled: argumentOf(attributes, "peeled:"), target: argumentOf(attributes, "symref-target:") };
}

function argumentOf(words: readonly string[], prefix: string): string | undefined {
  return words.find((word) => word.startsWith(prefix))?.slice(prefix.length);
}
