import { Failure, NoVerdict, unsupported } from '../../harness/sdk/index.ts';
import type { CheckInfo, Finding, Fixtures } from '../../harness/sdk/index.ts';
import type { CloudController } from './fixtures/controller.ts';
import { credentialsText, type CloudSetup, type Credentials } from './fixtures/setup.ts';

/** One thing that an installed cloud controller must be able to do. It is a check in each credential mode. */
export interface Scenario extends Pick<CheckInfo, 'title' | 'why' | 'fix' | 'reference'> {
  ids: Record<Credentials, string>;
  /** It is unsupported where this is turned off. */
  loop?: keyof CloudController['off'];
  /** Returns what was observed. */
  run: (given: { controller: CloudController } & Pick<Fixtures, 'expect' | 'advise'>) => Promise<string>;
}

export function scenario(info: Omit<Scenario, 'run'>, run: Scenario['run']): Scenario {
  return { ...info, run };
}

/** What one installation did. */
export interface ScenarioRun {
  controller: Pick<CloudController, 'standsInFor' | 'remarks' | 'requireOwnGrants'>;
  /** Each has ended. Advice is kept by scenario, since that of a shared observation goes to every check. */
  results: Map<Scenario, { outcome: Promise<string>; advice: string[] }>;
  refusals: Finding[];
}

/** Installs a controller, runs the scenarios on it side by side, and removes it. */
export function runScenarios(
  { cloud, expect }: Fixtures,
  setup: CloudSetup,
  scenarios: Scenario[],
): Promise<ScenarioRun> {
  return cloud.install(setup, async (controller) => {
    const results: ScenarioRun['results'] = new Map();
    for (const one of scenarios) {
      const advice: string[] = [];
      const run = async (): Promise<string> => {
        const off = one.loop && controller.off[one.loop];
        return off ? unsupported(off) : one.run({ controller, expect, advise: (text) => void advice.push(text) });
      };
      results.set(one, { advice, outcome: run() });
    }
    await Promise.allSettled([...results.values()].map(({ outcome }) => outcome));
    return { controller, results, refusals: await controller.refusals() };
  });
}

/** How many scenarios passed, and the failures and errors of the others. */
export async function tally({ results }: ScenarioRun): Promise<{ passed: number; thrown: unknown[] }> {
  const ended = await Promise.allSettled([...results.values()].map(({ outcome }) => outcome));
  const reasons = ended.flatMap((outcome): unknown[] => (outcome.status === 'rejected' ? [outcome.reason] : []));
  return { passed: ended.length - reasons.length, thrown: reasons.filter((reason) => !(reason instanceof NoVerdict)) };
}

export function binaryWasNotRun(program: string): string {
  return `The provider's own binary was not run: seatrial's stood in for ${program}.`;
}

/** A verdict on a user's chart says whose program it is not about. */
export async function namingTheBinary(
  { controller: { standsInFor } }: ScenarioRun,
  verdict: Promise<string>,
): Promise<string> {
  if (standsInFor === undefined) return verdict;
  const binary = binaryWasNotRun(standsInFor);
  try {
    return `${await verdict} ${binary}`;
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    throw new Failure(
      thrown.findings.map((one, index) => (index > 0 ? one : { ...one, facts: { ...one.facts, binary } })),
    );
  }
}

/** The declaration of the check for one credential mode. */
export function inMode(
  credentials: Credentials,
  { ids, title, why, fix, reference }: Omit<Scenario, 'run'>,
): CheckInfo {
  return {
    id: ids[credentials],
    title: `${title}, with ${credentialsText[credentials]}`,
    why,
    fix,
    reference,
    needs: ['kubernetes', 'cloud'],
    // Like a real one, our controller takes its credentials from a Secret.
    dependsOn: ['node-auth/nodes-can-read-what-their-pods-use'],
  };
}
