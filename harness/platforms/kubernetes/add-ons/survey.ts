import { isAmong, type WorkloadName } from '../../../sdk/add-ons.ts';
import { isUniqueName } from '../../../sdk/scope.ts';
import type { Kube } from '../kube.ts';
import type { ObjectOf } from '../objects.ts';
import { RUN_LABEL } from '../pod-defaults.ts';
import { CONTROLLER_KINDS, judgeWorkloads, type Controller, type PodsState, type Snapshot } from './health.ts';

export const SYSTEM_NAMESPACE = 'kube-system';

export interface Survey {
  /** The workloads of the add-ons that are in the cluster. A hook or a Job may be gone when it has ended. */
  own: PodsState[];
  /** The others in kube-system, but for seatrial's. */
  system: PodsState[];
  snapshot: Snapshot;
}

const CONTROLLERS = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'apps/v1', kind: 'ReplicaSet' },
  { apiVersion: 'apps/v1', kind: 'StatefulSet' },
  { apiVersion: 'apps/v1', kind: 'DaemonSet' },
  { apiVersion: 'batch/v1', kind: 'Job' },
] as const;

/** The objects that run pods. `namespace` is for those that name none. */
export function workloadsIn(
  objects: { apiVersion: string; kind: string; metadata: { name: string; namespace?: unknown } }[],
  namespace: string,
): WorkloadName[] {
  return objects
    .filter(
      ({ apiVersion, kind }) => /^((apps|batch)\/)?v1$/.test(apiVersion) && [...CONTROLLER_KINDS, 'Pod'].includes(kind),
    )
    .map(({ kind, metadata }) => ({
      kind,
      name: metadata.name,
      namespace: typeof metadata.namespace === 'string' && metadata.namespace ? metadata.namespace : namespace,
    }));
}

function isOfACheck({ metadata: { name = '', labels } = {} }: Pick<Controller, 'metadata'>): boolean {
  return labels?.[RUN_LABEL] !== undefined || isUniqueName(name);
}

/** Reads the workloads directly, and judges them. `machines` names the nodes, where all of them are known. */
export async function surveyWorkloads(
  kube: Pick<Kube, 'list' | 'get'>,
  addOns: WorkloadName[],
  machines?: string[],
): Promise<Survey> {
  const namespaces = [...new Set([SYSTEM_NAMESPACE, ...addOns.map(({ namespace }) => namespace)])];
  const all = async <Kind extends string>(apiVersion: string, kind: Kind, fields?: string): Promise<ObjectOf<Kind>[]> =>
    (await Promise.all(namespaces.map((namespace) => kube.list({ apiVersion, kind, namespace, fields })))).flat();
  const isJudged = (object: Controller | ObjectOf<'Pod'>): boolean => {
    const { kind = '', metadata: { namespace = '', name = '', ownerReferences = [] } = {} } = object;
    if (isAmong(addOns, { kind, namespace, name })) return true;
    const isOwned = ownerReferences.some((owner) => CONTROLLER_KINDS.includes(owner.kind));
    return isOwned || !isOfACheck(object);
  };
  const [controllers, pods, events, nodes] = await Promise.all([
    Promise.all(CONTROLLERS.map(({ apiVersion, kind }) => all(apiVersion, kind))),
    all('v1', 'Pod'),
    all('v1', 'Event', 'type=Warning'),
    kube.list({ apiVersion: 'v1', kind: 'Node' }),
  ]);
  const snapshot: Snapshot = {
    controllers: controllers.flat().filter(isJudged),
    pods: pods.filter(isJudged),
    events,
    nodes: nodes.filter((node) => machines?.includes(node.metadata?.name ?? '') ?? !isOfACheck(node)),
    now: Date.now(),
  };
  const found = judgeWorkloads(snapshot).map(async ({ namespace, problem: { lacks } = {} }) =>
    lacks && (await kube.get({ apiVersion: 'v1', namespace, ...lacks }))
      ? `${lacks.kind} ${namespace}/${lacks.name}`
      : [],
  );
  const states = judgeWorkloads({ ...snapshot, present: (await Promise.all(found)).flat() });
  return {
    own: states.filter((state) => isAmong(addOns, state)),
    system: states.filter((state) => state.namespace === SYSTEM_NAMESPACE && !isAmong(addOns, state)),
    snapshot,
  };
}
