import { stringify } from 'yaml';
import type { CloudSource } from '../../../harness/sdk/index.ts';
import { controllerSpecIn, type ControllerSpec } from './controller-spec.ts';
import { asApplied, parseManifests } from './manifests.ts';

export const daemonSet = (container: object, pod: object = {}, name = 'ccm'): object => ({
  kind: 'DaemonSet',
  metadata: { name },
  spec: { template: { spec: { serviceAccountName: 'ccm', containers: [{ name: 'c', ...container }], ...pod } } },
});

export const flagged = (...flags: string[]): object => daemonSet({ args: ['--cloud-provider=acme', ...flags] });

export const binding = (role: string, ...subjects: object[]): object => ({
  kind: 'ClusterRoleBinding',
  metadata: { name: role },
  roleRef: { kind: 'ClusterRole', name: role },
  subjects,
});

/** What seatrial reads in these objects. */
export function shipped(objects: object[], declared: Partial<CloudSource> = {}): ControllerSpec {
  const source = { values: [], manifests: [], ...declared };
  const manifests = parseManifests(
    objects.map((object) => stringify(object, { version: '1.1' })).join('---\n'),
    'a sample',
  );
  return controllerSpecIn(asApplied(manifests, source.namespace ?? 'kube-system'), source);
}
