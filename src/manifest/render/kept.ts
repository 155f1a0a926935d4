// A generated value exists only in the objects that it was written into. This finds it there again, wherever the chart
// writes it now.

import { byName } from "../../api/bodies/object-diff.ts";
import { decode, located, type Span, spansOf, valueIn } from "../../api/bodies/spans.ts";
import { hasStandIn, hiddenFields, isGenerated } from "../../api/bodies/stand-ins.ts";
import { at, isList, isObject, type Json, type JsonObject } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { entriesOf } from "./json-tree.ts";
import { fit, type Pattern, patternIn, type Slot, wordsIn } from "./pattern.ts";

/** A declared object with stand-ins, and what is live in its place. */
export interface Holder {
  readonly body: JsonObject;
  readonly live?: JsonObject;
  /** pawl has applied it before. */
  readonly applied?: boolean;
  /** `live` is made from a Pod, for a StatefulSet that is being created again. */
  readonly fromPod?: boolean;
}

export interface Kept {
  /** By the slot's id. */
  readonly shared: ReadonlyMap<string, string>;
  /** By the field's stand-in and the slot's id: what that very field holds. */
  readonly local: ReadonlyMap<string, string>;
}

/** A text or number in an object. */
interface Leaf {
  readonly pointer: string;
  /** Its pointer with a star for each position in a list, where a value may have moved. */
  readonly area: string;
  /** What tells it from the others of its area: the item before it, or the rest of its own item. */
  readonly label: string;
  readonly text: string;
}

/** `positional` has the areas of the lists whose items have secret names in the manifest, which adds to it. */
function leavesOf(body: JsonObject, positional: Set<string>): Leaf[] {
  const plain = (member: Json | undefined) => (typeof member === "object" ? "" : String(member ?? ""));
  const visit = (value: Json | undefined, pointer: string, area: string, label: string): Leaf[] => {
    if (typeof value !== "object") return value === undefined ? [] : [{ pointer, area, label, text: String(value) }];
    if (isList(value) && value.some((item) => hasStandIn(at(item, "name")))) positional.add(area);
    const named = isList(value) && !positional.has(area) ? byName(value) : undefined;
    const members = named ? [...named] : entriesOf(value);
    return members.flatMap(([key, member], index) => {
      if (isList(value) && !named) return visit(member, pointerTo(pointer, key), `${area}/*`, plain(value[index - 1]));
      const rest = isObject(value) && area.endsWith("/*") ? members.filter(([other]) => other !== key) : [];
      const others = rest.map(([other, text]) => `${other}=${plain(text)}`).sort();
      return visit(member, pointerTo(pointer, key), pointerTo(area, key), others.join() || label);
    });
  };
  return visit(body, "", "", "");
}

/** A slot in one field of a declared object. */
interface Want {
  readonly slot: Slot;
  readonly leaf: Leaf;
  readonly standIn: string;
  readonly pattern: Pattern;
  readonly before: string;
  readonly after: string;
}

/** A piece of a live object that may be the value for a slot. */
interface Offer {
  readonly value: string;
  readonly before: string;
  readonly after: string;
  readonly cover?: string;
  readonly site?: string;
}

function wantsOf(leaves: readonly Leaf[], patterns: ReadonlyMap<string, Pattern>): Want[] {
  return leaves.flatMap((leaf) => {
    const field = patternIn(leaf.text, patterns);
    return (field?.pattern.parts ?? []).flatMap((slot, index, parts) => {
      if (!field || typeof slot === "string" || slot.type === "secret") return [];
      const before = (index === 1 ? `${leaf.label}\n` : "") + String(parts[index - 1]);
      return { slot, leaf, ...field, before, after: String(parts[index + 1]) };
    });
  });
}

function offerAt({ label, text }: Leaf, span: Span): Offer {
  const decoded = decode(text, span.depth);
  return {
    value: valueIn(text, span),
    before: `${label}\n${decoded.slice(0, span.start)}`,
    after: decoded.slice(span.start + span.length),
    cover: span.cover,
    site: span.site,
  };
}

/** How much of the text around them is the same. What comes before a value usually names it. */
function likeness(want: Want, offer: Offer): number {
  let [before, after] = [0, 0];
  while (before < want.before.length && want.before.at(-1 - before) === offer.before.at(-1 - before)) before++;
  while (after < want.after.length && want.after[after] === offer.after[after]) after++;
  return 4 * before + Math.min(after, 80) + (want.slot.site && want.slot.site === offer.site ? 1000 : 0);
}

/** Where no span tells: the slot's part of a field that has the pattern, or else a word in the same surroundings. */
function guesses(want: Want, leaf: Leaf, isHidden: boolean, cover: string | undefined): Offer[] {
  const { slot, pattern } = want;
  const { depth } = pattern;
  const text = decode(leaf.text, depth);
  const isBare = pattern.parts.every((part) => part === "" || part === slot);
  if (isBare && !isHidden && leaf.label !== want.leaf.label) return [];
  const place = pattern.parts.filter((part) => typeof part !== "string").indexOf(slot);
  const filling = fit(pattern, text)?.[place];
  if (filling) return [offerAt(leaf, { depth, start: filling.start, length: filling.value.length, cover })];
  const lead =
    String(pattern.parts[2 * place])
      .split("\n")
      .at(-1)
      ?.trimStart() ?? "";
  return wordsIn(text)
    .filter(([start, word]) => word.length === slot.length && lead !== "" && text.endsWith(lead.slice(-1), start))
    .filter(([start]) => text.endsWith(lead, start) || !text.includes("\n"))
    .map(([start, { length }]) => offerAt(leaf, { depth, start, length, cover }));
}

/** The generated values that the object's spans point to, also where someone has since reordered a list. */
function markedIn(live: JsonObject, leaves: readonly Leaf[]) {
  return spansOf(live)
    .filter(([, { check }]) => check !== undefined)
    .map(([pointer, span]) => {
      const area = leaves.find((leaf) => leaf.pointer === pointer)?.area;
      const near = leaves.filter((leaf) => leaf.area === area || area === undefined);
      for (const leaf of near.sort((a, b) => Number(b.pointer === pointer) - Number(a.pointer === pointer))) {
        const found = located(leaf.text, span);
        if (found) return { area: leaf.area, span, offer: offerAt(leaf, found) };
      }
      return { area, span, offer: undefined };
    });
}

/** Whether a live value still stands for what the slot is made from. */
function isCurrent({ slot, standIn, leaf }: Want, { cover }: Offer, { live, applied, fromPod }: Holder): boolean {
  if (slot.type === "drawn" || fromPod) return true;
  if (cover !== undefined) return cover === slot.cover;
  if (slot.type === "certificate") return true;
  // Another tool or an earlier pawl wrote it. What it covers is not known, unless it was plain text to this pawl.
  if (applied && !isGenerated(hiddenFields(live)[leaf.pointer])) return false;
  return standIn.startsWith("pawl-generated-") || !isDisposable(slot, leaf.pointer);
}

/** Making it again loses nothing: it is a salted hash, or a checksum. */
export function isDisposable({ type }: Slot, pointer: string): boolean {
  return type === "salted" || (type === "derived" && pointer.includes("/annotations/"));
}

/** Pairs the object's slots with its live values, the most alike first. `spare` are the values that no slot took. */
function pairsIn(holder: Holder, wants: readonly Want[], positional: Set<string>) {
  const live = holder.live ?? {};
  const [leaves, hidden] = [leavesOf(live, positional), hiddenFields(live)];
  const marked = markedIn(live, leaves);
  const scored = wants.flatMap((want) => {
    const near = marked.filter(({ area }) => area === want.leaf.area);
    const lost = near.find(({ offer }) => !offer);
    const offers = near.flatMap(({ offer }) => offer ?? []);
    if (near.length === 0 || lost) {
      for (const leaf of leaves.filter(({ area }) => area === want.leaf.area))
        offers.push(...guesses(want, leaf, isGenerated(hidden[leaf.pointer]), lost?.span.cover));
    }
    return offers.map((offer) => ({ want, offer, score: likeness(want, offer) }));
  });
  const [pairs, takers] = [new Map<Want, Offer>(), new Map<string, Want>()];
  for (const { want, offer } of scored.sort((a, b) => b.score - a.score)) {
    const place = `${want.leaf.area} ${offer.before}`;
    const rival = takers.get(place) ?? takers.get(`${want.leaf.area} ${offer.value}`);
    if (
      pairs.has(want) ||
      (rival && rival.slot.id !== want.slot.id && offer.value.length >= SHORTEST) ||
      takers.has(place)
    )
      continue;
    pairs.set(want, offer);
    takers.set(place, want).set(`${want.leaf.area} ${offer.value}`, want);
  }
  return { pairs, marked: marked.flatMap(({ offer }) => offer ?? []) };
}

/** Two shorter values may be equal by chance. */
const SHORTEST = 8;

/** `others` are live objects that the chart no longer renders, from which a value may have moved. */
export function keptValues(
  holders: readonly Holder[],
  others: readonly JsonObject[],
  patterns: ReadonlyMap<string, Pattern>,
): Kept {
  const all = [...holders, ...others.map((live): Holder => ({ body: {}, live }))].map((holder) => {
    const positional = new Set<string>();
    const wants = wantsOf(leavesOf(holder.body, positional), patterns);
    return { holder, wants, ...pairsIn(holder, wants, positional) };
  });
  const found = all.flatMap(({ holder, pairs }) =>
    [...pairs].flatMap(([want, offer]) => {
      // Where the copies of a value disagree, a Secret's key that holds nothing else is the one that was meant.
      const rank =
        2 * Number(holder.body.kind === "Secret") + Number(want.pattern.parts.join("") === String(want.slot));
      return isCurrent(want, offer, holder) ? { want, value: offer.value, rank } : [];
    }),
  );
  const shared = new Map(found.sort((a, b) => a.rank - b.rank).map(({ want, value }) => [want.slot.id, value]));

  // A value that has left its field goes where the one place in the chart that drew it writes now.
  const taken = new Set(all.flatMap(({ pairs }) => [...pairs.values()].map(({ value }) => value)));
  const marked = all.flatMap((one) => one.marked);
  const slots = all.flatMap(({ wants }) => wants.map(({ slot }) => slot));
  for (const { id, site, cover } of slots.filter(({ id, site }) => site !== undefined && !shared.has(id))) {
    const [offer, ...more] = marked.filter((one) => one.site === site);
    const isAlone =
      more.every(({ value }) => value === offer?.value) && slots.every((one) => one.site !== site || one.id === id);
    if (offer?.cover === cover && isAlone && !taken.has(offer.value)) shared.set(id, offer.value);
  }
  return { shared, local: new Map(found.map(({ want, value }) => [`${want.standIn} ${want.slot.id}`, value])) };
}
