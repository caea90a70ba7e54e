import { check, failOn, Failure, NoVerdict, skip, unsupported } from '../../harness/sdk/index.ts';
import type { Finding, Fixtures } from '../../harness/sdk/index.ts';
import { ADD_ONS_WORK } from '../addons/prerequisites.ts';
import { requirementsText } from './diagnosis/needs.ts';
import { credentialsText } from './fixtures/setup.ts';
import { renewalOf } from './installed/leadership.ts';
import { RealService } from './installed/real-service.ts';
import { installedRequirements } from './installed/requirements.ts';
import { denialFindings, deniedAmong } from './installed/reviews.ts';
import { surveyControllers, type Survey } from './installed/survey.ts';
import { LEASE_REPORT, OCCM_REPORT } from './scenarios.check.ts';

async function installed({ once }: Fixtures): Promise<Survey> {
  const survey = await once(surveyControllers);
  if (survey.controllers.length > 0) return survey;
  return unsupported(
    ['No workload, static pod or lease of a cloud controller was found.', ...survey.remarks].join(' '),
  );
}

/** A lease that a removed controller has left takes nothing from the verdict on one that leads. */
function verdictOfAll(ended: PromiseSettledResult<string>[], advise: Fixtures['advise']): string {
  const passed = ended.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  const thrown = ended.flatMap((one): unknown[] => (one.status === 'rejected' ? [one.reason] : []));
  failOn(thrown.flatMap((reason) => (reason instanceof Failure ? reason.findings : [])));
  const undecided = thrown.filter((reason) => reason instanceof NoVerdict);
  if (thrown.length > undecided.length) throw thrown.find((reason) => !(reason instanceof NoVerdict));
  if (passed.length === 0) throw undecided[0];
  for (const { message } of undecided) advise(message);
  return passed.join(' ');
}

const isAllowed = check(
  {
    id: 'cloud/installed-controller-is-allowed-its-requests',
    title: "The installed cloud controller's accounts may make the requests that its flags and provider call for",
    why: 'Most refusals only reach its log: the pod stays healthy while part of the work is never done.',
    fix: 'Grant the denied request to the account that is named.',
    reference: OCCM_REPORT,
    needs: ['kubernetes'],
  },
  async (fixtures) => {
    const { kube, advise } = fixtures;
    const { controllers, existing, remarks } = await installed(fixtures);
    const findings: Finding[] = [];
    const judged: string[] = [];

    for (const controller of controllers) {
      const { title, conduct, unknown } = controller;
      const { certain, possible } = installedRequirements(controller, existing);
      const [denied, doubtful] = await Promise.all([deniedAmong(kube, certain), deniedAmong(kube, possible)]);
      findings.push(...denialFindings(controller, denied, `${title} cannot do all its work`));
      if (doubtful.length > 0) {
        advise(
          `${title} may check who calls it, or have loops that are not listed in installedCloudController.loops. ` +
            `For those it would need these permissions: ${requirementsText(doubtful)}.`,
        );
      }
      if (!conduct || unknown || certain.length === 0) continue;
      judged.push(
        `${title} runs as ${conduct.root.user} with ${credentialsText[conduct.credentials]}: ` +
          `access reviews allow all ${certain.length} requests that it is known to need.`,
      );
    }

    const unknown = controllers.flatMap((controller) => controller.unknown ?? []);
    if (findings.length === 0 && judged.length === 0) skip(unknown.join(' ') || 'No request of it is known.');
    [...remarks, ...unknown].forEach((text) => advise(text));
    failOn(findings);
    return judged.join(' ');
  },
);

const leads = check(
  {
    id: 'cloud/installed-controller-leads',
    title: 'The installed cloud controller holds its lease and renews it',
    why: 'A controller that never leads looks healthy and does nothing.',
    fix: 'Let its pod start, and its account get, create and update its lease.',
    reference: LEASE_REPORT,
    needs: ['kubernetes'],
    dependsOn: ADD_ONS_WORK,
  },
  async (fixtures) => {
    const { controllers, existing } = await installed(fixtures);
    const elected = controllers.flatMap((controller) =>
      controller.lease ? { controller, lease: controller.lease } : [],
    );
    if (elected.length === 0) {
      const unread = controllers.find(({ conduct }) => !conduct)?.unknown;
      if (unread !== undefined) skip(unread);
      unsupported(`${controllers.map(({ title }) => title).join(', ')} runs without an election.`);
    }

    const ended = await Promise.allSettled(
      elected.map(({ controller, lease }) => renewalOf(fixtures, controller, lease, existing)),
    );

    return verdictOfAll(ended, fixtures.advise);
  },
);

const servesALoadBalancer = check(
  {
    id: 'cloud/installed-controller-serves-a-load-balancer',
    title: 'A Service gets a real load balancer, which follows its port and goes with it',
    why: 'Otherwise the Service stays pending or never finishes deleting, while a balancer may exist and be paid for.',
    fix: "Read the Service's events in the evidence, and the controller's log.",
    reference: OCCM_REPORT,
    needs: ['kubernetes', 'load-balancer'],
    dependsOn: ADD_ONS_WORK,
  },
  async (fixtures) => {
    const { once, advise } = fixtures;
    // An ingress controller may hold the usual ports, where a balancer is a port of each node.
    const service = await RealService.create(fixtures, await once(surveyControllers), 18_080);

    const { addresses, finalizers } = await service.addressed();
    const hasFollowed = await service.changePort(18_081);
    await service.delete();

    if (!hasFollowed) advise('No event could show whether the balancer followed its port.');
    if (finalizers.length === 0) advise('No finalizer held the Service, so whether its balancer went was not seen.');
    return [
      `The Service got the address ${addresses.join(', ')}.`,
      ...(hasFollowed ? ['Its controller reported the change of port as done.'] : []),
      finalizers.length > 0 ? `After its deletion, ${finalizers.join(', ')} was taken off.` : 'It was deleted.',
    ].join(' ');
  },
);

export const installedChecks = [isAllowed, leads, servesALoadBalancer];
