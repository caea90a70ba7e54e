import { RUN_LABEL, type ObjectOf } from '../../../harness/sdk/index.ts';

type Pod = ObjectOf<'Pod'>;

/** A pod of the cluster's own cloud controller. */
export interface ControllerPod {
  namespace: string;
  name: string;
  container: string;
  /** Its --cloud-provider. Some providers build theirs in. */
  provider: string | undefined;
  createdAt: string | undefined;
  /** `starting` also while it lacks its image. */
  state: 'running' | 'starting' | 'unscheduled' | 'failing';
  /** The cluster's words for a state other than `running`. */
  detail: string;
}

const STARTING = /^(ContainerCreating|PodInitializing|ErrImagePull|ImagePullBackOff|)$/;

function stateOf({ spec, status }: Pod, container: string): Pick<ControllerPod, 'state' | 'detail'> {
  const scheduling = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (!spec?.nodeName) return { state: 'unscheduled', detail: scheduling?.message ?? 'Pending' };
  const { state } = status?.containerStatuses?.find(({ name }) => name === container) ?? {};
  if (state?.running) return { state: 'running', detail: '' };
  const reason = state?.waiting?.reason ?? state?.terminated?.reason ?? '';
  return { state: STARTING.test(reason) ? 'starting' : 'failing', detail: reason || 'Pending' };
}

/** Those that run come first. seatrial's own controller is none of them. */
export function controllerPodsIn(pods: Pod[]): ControllerPod[] {
  const found = pods.flatMap((pod) => {
    const { namespace = '', name = '', labels, creationTimestamp: createdAt } = pod.metadata ?? {};
    if (labels?.[RUN_LABEL] !== undefined || /^(Succeeded|Failed)$/.test(pod.status?.phase ?? '')) return [];
    return (pod.spec?.containers ?? []).flatMap(({ name: container, image = '', command = [], args = [] }) => {
      const program = `${container} ${image} ${command[0] ?? ''}`;
      const provider = /--cloud-provider[= ]"?([\w.-]+)/.exec([...command, ...args].join(' '))?.[1];
      const isAnother = provider === 'external' || /autoscaler|operator|kube-(apiserver|controller)/.test(program);
      if (isAnother || (provider === undefined && !/cloud-(controller|node)-manager/.test(program))) return [];
      return { namespace, name, container, provider, createdAt, ...stateOf(pod, container) };
    });
  });
  return found.toSorted((one, other) => Number(other.state === 'running') - Number(one.state === 'running'));
}
