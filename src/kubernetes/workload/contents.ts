import type { Items } from "../wire/cache.ts";

/** What one namespace holds. */
export interface Contents {
  readonly sets: Items;
  readonly pods: Items;
  readonly services: Items;
  readonly claims: Items;
  readonly budgets: Items;
  readonly configMaps: Items;
  readonly secrets: Items;
}
