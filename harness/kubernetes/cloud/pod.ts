import type { V1Pod } from '@kubernetes/client-node';
import { GOGC, imageOf } from '../../checks/deployment.ts';
import { inOrderOfUse } from '../../checks/nodes.ts';
import { RESTRICTED } from '../pod-security.ts';
import { pullSecrets } from '../pull-secrets.ts';
import type { KubernetesSite } from '../site.ts';
import { RESOURCES } from '../tenant.ts';
import type { StandIn } from './stand-in.ts';

interface Placement {
  name: string;
  labels: Record<string, string>;
  /** The Secret that holds the observer's token. */
  secret: string;
  part: object;
}

/** Our controller with the shipment's account and flags, and nothing else of its pod. Any level of Pod Security admits it. */
export function controllerPod(
  { connection, deployment }: KubernetesSite,
  standIn: StandIn,
  { name, labels, secret, part }: Placement,
): V1Pod {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: standIn.root.namespace, labels },
    spec: {
      serviceAccountName: standIn.root.name,
      nodeName: inOrderOfUse(connection.nodes).first,
      imagePullSecrets: pullSecrets(deployment),
      tolerations: [{ operator: 'Exists' }],
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 1,
      securityContext: { ...RESTRICTED.pod, runAsUser: 1001 },
      containers: [
        {
          name: 'cloud-controller-manager',
          image: imageOf(deployment, 'cloud-controller'),
          imagePullPolicy: 'IfNotPresent',
          args: standIn.args(),
          env: [
            { name: 'GOGC', value: GOGC },
            { name: 'SEATRIAL_PART', value: JSON.stringify({ ...standIn.part(), ...part }) },
            { name: 'SEATRIAL_TOKEN', valueFrom: { secretKeyRef: { name: secret, key: 'token' } } },
          ],
          resources: RESOURCES.server,
          terminationMessagePolicy: 'FallbackToLogsOnError',
          securityContext: { ...RESTRICTED.container, readOnlyRootFilesystem: true },
        },
      ],
    },
  };
}
