import { credentialsText, NotShipped } from './fixtures/setup.ts';
import { check, failOn, Failure, NoVerdict, skip, table, unsupported } from '../../harness/sdk/index.ts';
import type { Check, CheckInfo, CloudController, CloudSetup, Finding, Fixtures } from '../../harness/sdk/index.ts';
import { duties, OCCM_REPORT, type Duty } from './scenarios.check.ts';

/** What one installation did. */
interface Trial {
  controller: Pick<CloudController, 'standsInFor' | 'remarks' | 'requireOwnGrants'>;
  /** All of these have ended. */
  outcomes: Map<Duty, Promise<string>>;
  /** Kept by duty: a scene's own advice would go to every check that shares it. */
  advice: { duty: Duty; text: string }[];
  refusals: Finding[];
}

/** Like a real one, our controller takes its credentials from a Secret. */
const POD_CAN_START = ['node-auth/nodes-can-read-what-their-pods-use'];

function trial(fixtures: Fixtures, setup: CloudSetup, asked: Duty[]): Promise<Trial> {
  return fixtures.cloud.install(setup, async (controller) => {
    const advice: Trial['advice'] = [];
    const perform = async (duty: Duty): Promise<string> => {
      const off = duty.takes && controller.off[duty.takes];
      if (off) unsupported(off);
      return duty.perform(controller, { expect: fixtures.expect, advise: (text) => void advice.push({ duty, text }) });
    };
    const outcomes = new Map(asked.map((duty) => [duty, perform(duty)]));
    await Promise.allSettled(outcomes.values());
    return { controller, outcomes, advice, refusals: await controller.refusals() };
  });
}

async function tally({ outcomes }: Trial): Promise<{ done: number; setbacks: unknown[] }> {
  const ended = await Promise.allSettled(outcomes.values());
  const reasons = ended.flatMap((outcome): unknown[] => (outcome.status === 'rejected' ? [outcome.reason] : []));
  return { done: ended.length - reasons.length, setbacks: reasons.filter((reason) => !(reason instanceof NoVerdict)) };
}

/** A duty that did not finish has not made all its requests, so the lack of a refusal would prove nothing. */
async function nothingWasRefused(seen: Trial): Promise<string> {
  failOn(seen.refusals);
  const { done, setbacks } = await tally(seen);
  const [setback] = setbacks;
  if (setback instanceof Failure) skip(`Not all requests were made: ${setback.message}`);
  if (setback !== undefined) throw setback;
  seen.controller.requireOwnGrants();
  if (done === 0) unsupported('It runs nothing that these checks try.');
  return `No request that matters was refused in the course of ${done} ${done === 1 ? 'duty' : 'duties'}.`;
}

function notRun(program: string): string {
  return `The provider's own binary was not run: seatrial's stood in for ${program}.`;
}

/** A verdict on a user's chart says whose program it is not about. */
async function qualified({ controller: { standsInFor } }: Trial, verdict: Promise<string>): Promise<string> {
  if (standsInFor === undefined) return verdict;
  const binary = notRun(standsInFor);
  try {
    return `${await verdict} ${binary}`;
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    throw new Failure(
      thrown.findings.map((one, index) => (index > 0 ? one : { ...one, facts: { ...one.facts, binary } })),
    );
  }
}

function insideKubeSystem(credentials: CloudSetup['credentials']): Check[] {
  const row = ({ name, title, why, fix, reference }: Omit<Duty, 'perform'>): CheckInfo => ({
    id: `cloud/${name}-with-${credentials}-credentials`,
    title: `${title}, with ${credentialsText[credentials]}`,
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
  return table<CheckInfo & { duty?: Duty }, { seen: Trial | NotShipped; first: CheckInfo | undefined }>(
    [...duties.map((duty) => ({ ...row(duty), duty })), noRefusal],
    async (fixtures, rows) => {
      const asked = rows.includes(noRefusal) ? duties : rows.flatMap(({ duty }) => duty ?? []);
      const seen = await trial(fixtures, { credentials, namespace: 'kube-system' }, asked).catch((thrown: unknown) => {
        if (thrown instanceof NotShipped) return thrown;
        throw thrown;
      });
      return { seen, first: rows[0] };
    },
    (own, { seen, first }, { advise }) => {
      // What concerns the whole installation is said at the head and the foot of its checks, not on each.
      const remark = own === first || own === noRefusal ? advise : (): void => {};
      if (seen instanceof NotShipped) {
        remark(seen.advice);
        throw seen;
      }
      const { standsInFor, remarks } = seen.controller;
      if (standsInFor !== undefined) remark(notRun(standsInFor));
      for (const text of remarks) remark(text);
      for (const { duty, text } of seen.advice) if (duty === own.duty) advise(text);
      return qualified(seen, (own.duty && seen.outcomes.get(own.duty)) ?? nothingWasRefused(seen));
    },
  );
}

async function didEverything(seen: Trial): Promise<string> {
  const { setbacks } = await tally(seen);
  failOn([...seen.refusals, ...setbacks.flatMap((reason) => (reason instanceof Failure ? reason.findings : []))]);
  return `It ran in a namespace of its own. ${await nothingWasRefused(seen)}`;
}

function outsideKubeSystem(credentials: CloudSetup['credentials']): Check {
  return check(
    {
      id: `cloud/works-outside-kube-system-with-${credentials}-credentials`,
      title: `The cloud controller does all its work from another namespace, with ${credentialsText[credentials]}`,
      why: 'Its lease and its per-controller accounts stay in kube-system, while bindings tend to follow the release.',
      fix: 'Bind the accounts and roles that the library uses in kube-system, whatever the namespace of the release.',
      reference: OCCM_REPORT,
      needs: ['kubernetes', 'cloud'],
      dependsOn: POD_CAN_START,
    },
    async (fixtures) => {
      const seen = await trial(fixtures, { credentials, namespace: 'another' }, duties);
      return qualified(seen, didEverything(seen));
    },
  );
}

const modes = ['shared', 'controller'] as const;

export const checks: Check[] = [...modes.flatMap(insideKubeSystem), ...modes.map(outsideKubeSystem)];
