/** Cycles of a graph, each as its nodes in order. Once these are broken, there is none. */
export function cycles(edges: ReadonlyMap<string, readonly string[]>): string[][] {
  const found: string[][] = [];
  const finished = new Set<string>();
  for (const start of edges.keys()) {
    // A stack of our own, because a chain of Operations can be thousands long.
    const trail = new Map<string, string[]>();
    const stack: string[] = [];
    const enter = (node: string) => {
      trail.set(node, [...(edges.get(node) ?? [])]);
      stack.push(node);
    };
    if (!finished.has(start)) enter(start);
    for (let node = stack.at(-1); node !== undefined; node = stack.at(-1)) {
      const next = trail.get(node)?.shift();
      if (next === undefined) {
        finished.add(node);
        trail.delete(node);
        stack.pop();
      } else if (trail.has(next)) found.push(stack.slice(stack.indexOf(next)));
      else if (!finished.has(next)) enter(next);
    }
  }
  return found;
}
