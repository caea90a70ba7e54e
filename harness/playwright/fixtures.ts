import { fixturesOn } from '../../suites/index.ts';
import { debug } from '../process/debug-log.ts';
import { allLimitsMs } from '../process/timeouts.ts';
import type { ClusterContext, FixtureFactory } from '../sdk/cluster-context.ts';
import type { Fixtures } from '../sdk/fixtures.ts';
import { Scope } from '../sdk/scope.ts';

/** The fixtures that come from whoever runs the check. */
export type RunnerFixtures = Partial<Pick<Fixtures, 'expect' | 'advise' | 'once' | 'parts' | 'selected' | 'upgrade'>>;

export type MakeFixtures = (scope: Scope, ofRunner: RunnerFixtures) => Fixtures;

/** Loaded on demand: the Kubernetes client alone takes a second. */
async function platformFixtures({ connection, ...rest }: ClusterContext): Promise<FixtureFactory> {
  return connection.platform === 'kubernetes'
    ? (await import('../platforms/kubernetes/fixtures.ts')).kubernetesFixtures({ ...rest, connection })
    : (await import('../platforms/nomad/fixtures.ts')).nomadFixtures({ ...rest, connection });
}

/** So that a check may take a method from its fixture: `const { get } = kube`. */
function bindMethods(fixture: unknown): void {
  if (typeof fixture !== 'object' || fixture === null || Array.isArray(fixture)) return;
  const prototype: object = Object.getPrototypeOf(fixture);
  if (prototype === Object.prototype) return;
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (typeof value === 'function' && name !== 'constructor') Reflect.set(fixture, name, value.bind(fixture));
  }
}

export async function fixturesFor(context: ClusterContext): Promise<MakeFixtures> {
  const { connection, deployment } = context;
  const { platform, version, nodes, capabilities, sharedDirectory } = connection;
  const ofPlatform = await platformFixtures(context);

  return function make(scope, ofRunner) {
    const made: Partial<Fixtures> = {
      cluster: { platform, version, nodes, capabilities, sharedDirectory },
      deployment,
      ownStorage: deployment.ownStorage,
      get timeouts() {
        return allLimitsMs();
      },
      waitFor: (what, look, options) => scope.waitFor(what, look, options),
      defer: (undo) => scope.defer(undo),
      scoped: (work) => scope.scoped((inner) => work(make(inner, ofRunner))),
      attach: (name, content) => scope.attach(name, content),
      uniqueName: (prefix) => scope.nextName(prefix),
      ...ofPlatform(scope),
      ...ofRunner,
    };
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- The proxy throws for any that is absent.
    const fixtures = new Proxy(made as Fixtures, {
      get(target, name): unknown {
        if (typeof name === 'symbol' || name === 'then' || name in target) return Reflect.get(target, name);
        throw new Error(`There is no fixture "${name}" on ${platform}: name the platform in the check's needs.`);
      },
    });
    for (const [name, define] of Object.entries(fixturesOn(platform))) Reflect.set(made, name, define(fixtures));
    Object.values(made).forEach(bindMethods);
    return fixtures;
  };
}

/** For a fault or a control. Their scope never closes, so what they make stays. */
export async function fixturesForChange(context: ClusterContext): Promise<Fixtures> {
  return (await fixturesFor(context))(new Scope(), { advise: (text) => debug('run', text) });
}
