/** Remembers a function's result for as long as its argument lives. */
export function memoised<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, { readonly value: Value }>();
  return (key) => {
    const entry = known.get(key);
    if (entry) return entry.value;
    const value = compute(key);
    known.set(key, { value });
    return value;
  };
}

/** Remembers the last answer about each subject, for as long as the other inputs that it came from stay the same. */
export class Latest<Value> {
  readonly #known = new WeakMap<object, { readonly inputs: readonly unknown[]; readonly value: Value }>();

  get(subject: object, inputs: readonly unknown[], compute: () => Value): Value {
    const known = this.#known.get(subject);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.value;
    const value = compute();
    this.#known.set(subject, { inputs, value });
    return value;
  }
}
