// Written by `npm run generate` from schemas/source. Do not edit.
import type { ValidateFunction } from "ajv";

export declare const validate: ValidateFunction;
