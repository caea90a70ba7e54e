import type { Fault } from '../../../harness/sdk/index.ts';

/** `['nodes', 'read every Node', 'ClusterRoleBinding x']`. */
export type Granted = [holders: string, does: string, binding: string];

const literally = (text: string): string => text.replaceAll(/[.*+?^${}()|[\]\\]/g, String.raw`\$&`);

/** Holds a fault to these findings about bindings: `causes` allows no other, and `names` requires each. */
export function exactlyGranted(grants: Granted[]): Pick<Fault, 'causes' | 'names'> {
  const escaped = grants.map((grant) => grant.map(literally));
  return {
    causes: escaped.map(([holders, does, binding]) => new RegExp(`^granted: ${holders} may ${does}, by ${binding}$`)),
    names: escaped.map(([holders, does, binding]) => new RegExp(`lets ${holders} ${does}\\.\\s+binding +${binding},`)),
  };
}
