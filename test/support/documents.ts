import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { expect } from "vitest";
import { type Result, ROOT } from "./pawl.ts";

const closed = (_key, value) =>
  value?.properties && value.type === "object" ? { ...value, additionalProperties: false } : value;

/** A command's JSON, which must match its schema and have no field that this does not name. */
export function documentOf(command: string, { stdout, output }: Result) {
  expect(stdout, output).toMatch(/^\{/);
  const validate = new Ajv().compile(
    JSON.parse(readFileSync(join(ROOT, `schemas/${command}.schema.json`), "utf8"), closed),
  );
  const document = JSON.parse(stdout);
  expect(validate(document) ? [] : validate.errors).toEqual([]);
  return document;
}
