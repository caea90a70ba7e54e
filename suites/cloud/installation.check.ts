import { check, failOn, Failure, skip, unsupported, type Check, type Fixtures } from '../../harness/sdk/index.ts';
import { NotShipped, type Credentials } from './fixtures/setup.ts';
import { binaryWasNotRun, inMode, namingTheBinary, runScenarios, tally } from './scenario.ts';
import type { Scenario, ScenarioRun } from './scenario.ts';
import { OCCM_REPORT, scenarios } from './scenarios.check.ts';

const noRequestIsRefused = {
  ids: {
    shared: 'cloud/no-request-is-refused-with-shared-credentials',
    controller: 'cloud/no-request-is-refused-with-controller-credentials',
  },
  title: 'The cloud controller is refused nothing that it needs',
  why: 'Most refusals only reach its log: the pod stays healthy while part of the work is never done.',
  fix: 'Grant the refused request to the account that made it.',
  reference: OCCM_REPORT,
};

/** A scenario that did not finish has not made all its requests, so the lack of a refusal would prove nothing. */
async function requireNoRefusal(run: ScenarioRun): Promise<string> {
  failOn(run.refusals);
  const { passed, thrown } = await tally(run);
  if (thrown[0] instanceof Failure) skip(`Not all requests were made: ${thrown[0].message}`);
  if (thrown.length > 0) throw thrown[0];
  run.controller.requireOwnGrants();
  if (passed === 0) unsupported('It runs nothing that these checks try.');
  return `No request that matters was refused in the course of ${passed} ${passed === 1 ? 'scenario' : 'scenarios'}.`;
}

/** A check for each scenario, and one for all their requests. They share one installation in kube-system. */
export function insideKubeSystem(credentials: Credentials): Check[] {
  const last = inMode(credentials, noRequestIsRefused);
  const chosen = ({ selected }: Fixtures): Scenario[] => scenarios.filter(({ ids }) => selected(ids[credentials]));
  const install = (fixtures: Fixtures): Promise<ScenarioRun> =>
    runScenarios(
      fixtures,
      { credentials, namespace: 'kube-system' },
      fixtures.selected(last.id) ? scenarios : chosen(fixtures),
    );

  /** What concerns the whole installation is advice of its first and last check, and not of each. */
  async function installed({ once, advise }: Fixtures, withRemarks: boolean): Promise<ScenarioRun> {
    const run = await once(install).catch((thrown: unknown) => {
      if (withRemarks && thrown instanceof NotShipped) advise(thrown.advice);
      throw thrown;
    });
    const { standsInFor, remarks } = run.controller;
    if (withRemarks)
      [...(standsInFor ? [binaryWasNotRun(standsInFor)] : []), ...remarks].forEach((text) => advise(text));
    return run;
  }

  return [
    ...scenarios.map((one) =>
      check(inMode(credentials, one), async (fixtures) => {
        const run = await installed(fixtures, one === chosen(fixtures)[0]);
        const result = run.results.get(one);
        if (!result) throw new Error(`${one.ids[credentials]} was not selected.`);
        for (const text of result.advice) fixtures.advise(text);
        return namingTheBinary(run, result.outcome);
      }),
    ),
    check(last, async (fixtures) => {
      const run = await installed(fixtures, true);
      return namingTheBinary(run, requireNoRefusal(run));
    }),
  ];
}

const worksOutsideKubeSystem = {
  ids: {
    shared: 'cloud/works-outside-kube-system-with-shared-credentials',
    controller: 'cloud/works-outside-kube-system-with-controller-credentials',
  },
  title: 'The cloud controller does all its work from another namespace',
  why: 'Its lease and its per-controller accounts stay in kube-system, while bindings tend to follow the release.',
  fix: 'Bind the accounts and roles that the library uses in kube-system, whatever the namespace of the release.',
  reference: OCCM_REPORT,
};

async function requireAllPassed(run: ScenarioRun): Promise<string> {
  const { thrown } = await tally(run);
  failOn([...run.refusals, ...thrown.flatMap((reason) => (reason instanceof Failure ? reason.findings : []))]);
  return `It ran in a namespace of its own. ${await requireNoRefusal(run)}`;
}

export function outsideKubeSystem(credentials: Credentials): Check {
  return check(inMode(credentials, worksOutsideKubeSystem), async (fixtures) => {
    const run = await runScenarios(fixtures, { credentials, namespace: 'another' }, scenarios);
    return namingTheBinary(run, requireAllPassed(run));
  });
}
