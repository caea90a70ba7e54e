import { accountIdentity, cannotStart, permissionTo, skip, statusOf } from '../../harness/sdk/index.ts';
import { surveyWorkloads, titleOfWorkload } from '../../harness/sdk/index.ts';
import type { Fixtures, Kube, Permission, PodsState, Survey } from '../../harness/sdk/index.ts';
import { lacksItsImage, missesAServer, type Observed } from './verdict.ts';
import { untilDecided } from './waiting.ts';

const LAST_LINES = 10;

async function logOf(kube: Kube, { namespace, instance = '', problem }: PodsState, lines: number): Promise<string> {
  const read = (previous: boolean): Promise<string> =>
    kube.logs(instance, { namespace, container: problem?.container, lines, previous });
  // The container may have started or ended since it was seen.
  const isPrevious = problem?.isPreviousLog ?? false;
  return read(isPrevious)
    .then((text) => (text.startsWith('unable to retrieve') || text === '' ? read(!isPrevious).catch(() => text) : text))
    .catch(() => read(!isPrevious))
    .catch((error: unknown) => `It could not be read: ${String(error)}`);
}

/** What another workload would have to be allowed, to end this one's trouble. */
function remedyOf({ namespace, problem }: Observed): Permission | undefined {
  if (problem?.lacks) return { ...permissionTo('create', `${problem.lacks.kind.toLowerCase()}s`), namespace };
  return problem?.kind === 'taint' || problem?.kind === 'placement' ? permissionTo('patch', 'nodes') : undefined;
}

/** Names one of the workloads without an image that could end this one's trouble, if it ran. */
async function awaitedBy(kube: Kube, workload: Observed, imageless: PodsState[]): Promise<string | undefined> {
  const remedy = remedyOf(workload);
  for (const other of imageless) {
    const account = accountIdentity(other.namespace, other.spec?.serviceAccountName ?? 'default');
    if (remedy ? (await kube.accessReview(account, remedy)).allowed : missesAServer(workload))
      return titleOfWorkload(other);
  }
  return undefined;
}

/** The pods' variables may hold secrets, so their specs stay out. */
function evidenceOf({ snapshot: { pods, events } }: Survey): object {
  return { pods: pods.map(({ metadata: { namespace, name } = {}, status }) => ({ namespace, name, status })), events };
}

export async function observeWorkloads(fixtures: Fixtures, whose: 'own' | 'system'): Promise<Observed[]> {
  const { kube, cluster, deployment, attach } = fixtures;
  const addOns = deployment.addOns?.flatMap(({ workloads }) => workloads) ?? [];
  const { exclusive } = cluster.capabilities;
  const machines = exclusive ? cluster.nodes.map(({ name }) => name) : undefined;
  let survey: Survey | undefined;
  attach('workloads.json', () => survey && evidenceOf(survey));
  const states = await untilDecided(fixtures, async () => {
    survey = await surveyWorkloads(kube, addOns, machines).catch((error: unknown) => {
      if (!exclusive && statusOf(error) === 403)
        skip(`The kubeconfig's user may not read kube-system: ${String(error)}`);
      throw error;
    });
    return survey[whose];
  });
  const imageless = [...(survey?.own ?? []), ...(survey?.system ?? [])].filter(lacksItsImage);
  return Promise.all(
    states.map(async (state) => {
      const { namespace, name, instance, problem } = state;
      const observed: Observed = { ...state, names: [`${namespace}/${name}`] };
      if (!exclusive || !cannotStart(state)) return observed;
      if (problem?.kind === 'crash' && problem.container) {
        attach(`${namespace}-${instance}-${problem.container}.log`, () => logOf(kube, state, 500));
        observed.lastLines = (await logOf(kube, state, LAST_LINES)).trim().slice(-2000);
      }
      return { ...observed, waitsFor: await awaitedBy(kube, observed, imageless) };
    }),
  );
}
