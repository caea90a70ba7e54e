import type { ComponentArgs } from '../../../harness/config/target.ts';
import type { Change } from '../../../harness/sdk/fault.ts';
import type { Misconfiguration } from './misconfiguration.ts';

/** A fault's `apply`, which loads the Kubernetes client only when it runs. */
export function misconfigure(steps: (cluster: Misconfiguration) => Promise<void>): NonNullable<Change['apply']> {
  return async (cluster) => {
    const { Misconfiguration } = await import('./misconfiguration.ts');
    await steps(new Misconfiguration(cluster));
  };
}

/** A fault's `target`, which gives one component more flags. */
export function withFlags(component: keyof ComponentArgs, ...flags: string[]): Change['target'] {
  return (target) => ({ ...target, args: { ...target.args, [component]: [...target.args[component], ...flags] } });
}
