/** A sentence for each reason why nodes of an external cluster are not checked. */
export function describeLeftOut(nodes: [name: string, reason: string][]): string[] {
  return [...new Set(nodes.map(([, reason]) => reason))].map((reason) => {
    const names = nodes.flatMap(([name, why]) => (why === reason ? name : []));
    return `These nodes are ${reason}, and were left out: ${names.join(', ')}.`;
  });
}
