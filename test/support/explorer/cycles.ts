/** The strongly connected components of a graph, by Tarjan's algorithm with a stack of its own. */
function* components(nodes) {
  const [stack, index, low, done] = [[], new Map(), new Map(), new Set()];
  for (const root of nodes) {
    const calls = index.has(root) ? [] : [{ node: root, next: 0 }];
    while (calls.length > 0) {
      const call = calls.at(-1);
      const { node } = call;
      if (!index.has(node)) low.set(node, index.set(node, index.size).get(node)) && stack.push(node);
      const to = node.edges[call.next]?.to;
      if (to && !index.has(to)) calls.push({ node: to, next: 0 });
      else if (to) {
        if (!done.has(to)) low.set(node, Math.min(low.get(node), low.get(to)));
        call.next++;
      } else {
        calls.pop();
        if (low.get(node) !== index.get(node)) continue;
        const component = stack.splice(stack.lastIndexOf(node));
        for (const member of component) done.add(member);
        yield component;
      }
    }
  }
}

/**
 * Positions that pawl and Kubernetes can go round for ever although neither is starved: whoever could move in all of
 * them does move among them. Each node's `edges` are the moves that must come in the end, with who makes them.
 * At rest pawl goes on asking, trying and renewing its marks, so where it `mayRest` only a cycle that `acts` counts.
 */
export function fairCycle(nodes) {
  for (const component of components(nodes)) {
    const inside = new Set(component);
    const taken = new Set(component.flatMap(({ edges }) => edges.flatMap(({ by, to }) => (inside.has(to) ? by : []))));
    const isStarved = ({ by }) => !taken.has(by) && component.every(({ edges }) => edges.some((one) => one.by === by));
    const rests = component.every(
      ({ mayRest, edges }) => mayRest && !edges.some(({ to, acts }) => acts && inside.has(to)),
    );
    if (taken.size > 0 && !rests && !component[0].edges.some(isStarved)) return component;
  }
  return undefined;
}

/** The shortest way from a position of the cycle back to it. */
export function wayRound(component) {
  const [start] = component;
  const ways = new Map([[start, []]]);
  for (const [node, way] of ways) {
    for (const { to, lines } of node.edges) {
      if (to === start) return [...way, ...lines];
      if (component.includes(to) && !ways.has(to)) ways.set(to, [...way, ...lines]);
    }
  }
  return [];
}
