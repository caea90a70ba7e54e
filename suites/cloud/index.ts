import { check, failOn, Failure, NoVerdict, skip, table } from '../../harness/checks/index.ts';
import type { Check, CheckInfo, CloudSetup, Finding, Fixtures } from '../../harness/checks/index.ts';
import { duties, OCCM_REPORT, type Duty } from './duties.ts';

/** What one installation did. */
interface Trial {
  /** All of these have ended. */
  outcomes: Map<Duty, Promise<string>>;
  /** Kept by duty: a scene's own advice would go to every check that shares it. */
  advice: { duty: Duty; text: string }[];
  refusals: Finding[];
}

/** Like a real one, our controller takes its credentials from a Secret. */
const POD_CAN_START = ['node-auth/nodes-can-read-what-their-pods-use'];

const MODES = { shared: 'shared credentials', controller: 'per-controller credentials' };

function trial(fixtures: Fixtures, setup: CloudSetup, asked: Duty[]): Promise<Trial> {
  return fixtures.cloud.install(setup, async (controller) => {
    const advice: Trial['advice'] = [];
    const perform = (duty: Duty): Promise<string> =>
      duty.perform(controller, { expect: fixtures.expect, advise: (text) => void advice.push({ duty, text }) });
    const outcomes = new Map(asked.map((duty) => [duty, perform(duty)]));
    await Promise.allSettled(outcomes.values());
    return { outcomes, advice, refusals: await controller.refusals() };
  });
}

async function setbacks({ outcomes }: Trial): Promise<unknown[]> {
  const ended = await Promise.allSettled(outcomes.values());
  return ended
    .flatMap((outcome): unknown[] => (outcome.status === 'rejected' ? [outcome.reason] : []))
    .filter((reason) => !(reason instanceof NoVerdict));
}

/** A duty that did not finish has not made all its requests, so the lack of a refusal would prove nothing. */
async function nothingWasRefused(seen: Trial): Promise<string> {
  failOn(seen.refusals);
  const [setback] = await setbacks(seen);
  if (setback instanceof Failure) skip(`Not all requests were made: ${setback.message}`);
  if (setback !== undefined) throw setback;
  return `No request that matters was refused in the course of ${duties.length} duties.`;
}

function insideKubeSystem(credentials: CloudSetup['credentials']): Check[] {
  const row = ({ name, title, why, fix, reference }: Omit<Duty, 'perform'>): CheckInfo => ({
    id: `cloud/${name}-with-${credentials}-credentials`,
    title: `${title}, with ${MODES[credentials]}`,
    why,
    fix,
    reference,
    needs: ['kubernetes', 'cloud'],
    dependsOn: POD_CAN_START,
  });
  const noRefusal = row({
    name: 'no-request-is-refused',
    title: 'The cloud controller is refused nothing that it needs',
    why: 'Most refusals only reach its log: the pod stays healthy while part of the work is never done.',
    fix: 'Grant the refused request to the account that made it.',
    reference: OCCM_REPORT,
  });
  return table<CheckInfo & { duty?: Duty }, Trial>(
    [...duties.map((duty) => ({ ...row(duty), duty })), noRefusal],
    (fixtures, rows) => {
      const asked = rows.includes(noRefusal) ? duties : rows.flatMap(({ duty }) => duty ?? []);
      return trial(fixtures, { credentials, namespace: 'kube-system' }, asked);
    },
    ({ duty }, seen, { advise }) => {
      for (const remark of seen.advice) if (remark.duty === duty) advise(remark.text);
      return (duty && seen.outcomes.get(duty)) ?? nothingWasRefused(seen);
    },
  );
}

function outsideKubeSystem(credentials: CloudSetup['credentials']): Check {
  return check(
    {
      id: `cloud/works-outside-kube-system-with-${credentials}-credentials`,
      title: `The cloud controller does all its work from another namespace, with ${MODES[credentials]}`,
      why: 'Its lease and its per-controller accounts stay in kube-system, while bindings tend to follow the release.',
      fix: 'Bind the accounts and roles that the library uses in kube-system, whatever the namespace of the release.',
      reference: OCCM_REPORT,
      needs: ['kubernetes', 'cloud'],
      dependsOn: POD_CAN_START,
    },
    async (fixtures) => {
      const seen = await trial(fixtures, { credentials, namespace: 'another' }, duties);

      const reasons = await setbacks(seen);
      failOn([...seen.refusals, ...reasons.flatMap((reason) => (reason instanceof Failure ? reason.findings : []))]);
      if (reasons.length > 0) throw reasons[0];
      return 'It did every duty from a namespace of its own, and no request that matters was refused.';
    },
  );
}

const modes = ['shared', 'controller'] as const;

export const checks: Check[] = [...modes.flatMap(insideKubeSystem), ...modes.map(outsideKubeSystem)];
