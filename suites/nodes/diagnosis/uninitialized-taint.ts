import type { Finding } from '../../../harness/sdk/index.ts';
import type { ControllerPod } from './controller-pods.ts';
import { UNINITIALIZED } from './real-nodes.ts';

/** What shows of the cluster's cloud controller. A managed one has a Lease and no pod. */
export interface NodeInitializer {
  pods: ControllerPod[];
  /** `namespace/name`. */
  lease?: string | undefined;
}

export const isInstalled = ({ pods, lease }: NodeInitializer): boolean => pods.length > 0 || lease !== undefined;

/** The last error in a controller's log that names the node. */
function complaintAbout(node: string, log: string): string | undefined {
  const namesIt = (line: string): boolean => line.split(/[^\w.-]+/).includes(node);
  return log.split('\n').findLast((line) => namesIt(line) && /^E\d{4} |error|fail/i.test(line));
}

/** Why the node keeps the taint. Throws where the controller has not had its chance yet. */
export function whyUninitialized(node: string, { pods, lease }: NodeInitializer, log = ''): Finding {
  const kept = `The Node ${node} keeps the taint ${UNINITIALIZED}`;
  const [pod] = pods;
  if (!pod && lease === undefined) {
    return {
      key: 'uninitialized: no cloud controller',
      summary: `${kept}, and no pod or Lease of a cloud controller was found.`,
      fix: "Install your cloud's controller, or start the kubelets without --cloud-provider=external and register them anew.",
    };
  }
  const controller = pod ? `the pod ${pod.namespace}/${pod.name}` : `the holder of the Lease ${lease}`;
  if (pod?.state === 'starting') {
    throw new Error(`${kept}, and its cloud controller, ${controller}, has not started yet: ${pod.detail}.`);
  }
  if (pod?.state === 'unscheduled') {
    return {
      key: 'uninitialized: the cloud controller is not scheduled',
      summary: `${kept}: its cloud controller, ${controller}, is not scheduled.`,
      facts: { controller, seen: pod.detail, see: "the pod's tolerations and node selector" },
      ...(pod.detail.includes(UNINITIALIZED) && { fix: `Let the controller's pod tolerate ${UNINITIALIZED}.` }),
    };
  }
  if (pod?.state === 'failing') {
    return {
      key: 'uninitialized: the cloud controller does not run',
      summary: `${kept}: its cloud controller, ${controller}, does not run.`,
      facts: { controller, seen: pod.detail, see: "the controller's log" },
    };
  }
  const complaint = complaintAbout(node, log);
  return {
    key: 'uninitialized: the cloud controller leaves it',
    summary: `${kept}, although a cloud controller is installed.`,
    facts: { controller, ...(complaint && { log: complaint }), see: "the controller's log" },
  };
}
