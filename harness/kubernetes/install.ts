import type { KubernetesObject } from '@kubernetes/client-node';
import type { Site } from '../checks/binding.ts';
import type { KubernetesConnection } from '../checks/connection.ts';
import { Api, messageOf } from './api.ts';
import { driverObjects, PLUGIN_ACCOUNT, sidecarsOf } from './csi-driver.ts';
import { sidecarAccess } from './csi-rbac.ts';
import { DRIVER_NAMESPACE, WORKLOAD_ACCOUNT, WORKLOAD_NAMESPACE } from './site.ts';

function namespace(name: string, level: 'baseline' | 'privileged'): KubernetesObject {
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': level } },
  };
}

function account(inNamespace: string, name: string): KubernetesObject {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: inNamespace, name } };
}

/** Applies what the checks need. It waits for nothing: a driver that never comes up is a verdict, for a check to give. */
export async function installOnKubernetes({ connection, deployment }: Site<KubernetesConnection>): Promise<void> {
  const api = new Api(connection.kubeconfig);
  const { drivers } = deployment;
  const ifDrivers = (...objects: KubernetesObject[]): KubernetesObject[] => (drivers.length > 0 ? objects : []);
  const waves = [
    [namespace(WORKLOAD_NAMESPACE, 'baseline'), ...ifDrivers(namespace(DRIVER_NAMESPACE, 'privileged'))],
    [
      account(WORKLOAD_NAMESPACE, WORKLOAD_ACCOUNT),
      ...ifDrivers(account(DRIVER_NAMESPACE, PLUGIN_ACCOUNT)),
      ...[...new Set(drivers.flatMap(sidecarsOf))].flatMap((sidecar) =>
        sidecarAccess(sidecar, sidecar === 'csi-attacher' ? deployment.attacherLacks : []),
      ),
    ],
    drivers.flatMap((driver) => driverObjects(driver, deployment, connection.sharedDirectory)),
  ];
  for (const wave of waves) {
    await Promise.all(
      wave.map((object) =>
        api.apply(object).catch((cause: unknown) => {
          throw new Error(`Could not apply ${object.kind} ${object.metadata?.name}: ${messageOf(cause)}`, { cause });
        }),
      ),
    );
  }
}
