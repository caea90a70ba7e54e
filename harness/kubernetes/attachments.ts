import type { V1PersistentVolume, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { inOrderOfUse } from '../checks/nodes.ts';
import { notYet, type Scope } from '../checks/scope.ts';
import { skip } from '../checks/verdict.ts';
import type { Attachments } from '../checks/volumes.ts';
import { wasServed } from '../diagnosis/audit-entry.ts';
import { whyPodWaits } from '../diagnosis/pod-start.ts';
import { volumeOfClaim } from '../diagnosis/storage-state.ts';
import { whyClaimWaits } from '../diagnosis/volume-stages.ts';
import { idlePodSpec } from './idle-pod.ts';
import { podNamed } from './probe-pod.ts';
import { WORKLOAD_ACCOUNT, type KubernetesSite } from './site.ts';
import { keepStorageEvidence, type StorageView } from './storage-view.ts';

/** No driver has this name, so the volume is never mounted and the pod's image is never pulled. */
function unservedVolume(
  namespace: string,
  name: string,
  node: string,
): [V1PersistentVolume, V1PersistentVolumeClaim, V1Pod] {
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const storage = { storage: '1Mi' };
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { ...common, capacity: storage, csi: { driver: 'absent.seatrial.test', volumeHandle: name } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace, name },
      spec: { ...common, volumeName: name, resources: { requests: storage } },
    },
    {
      ...podNamed(namespace, name),
      spec: idlePodSpec(
        node,
        {
          serviceAccountName: WORKLOAD_ACCOUNT,
          automountServiceAccountToken: false,
          volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
        },
        ['data'],
      ),
    },
  ];
}

export function attachments(site: KubernetesSite, view: StorageView, scope: Scope): Attachments {
  const { api, audit } = site;
  return {
    async provoke() {
      const name = scope.nextName();
      const node = inOrderOfUse(site.connection.nodes).first;
      const [volume, claim, pod] = unservedVolume(site.namespace, name, node);
      const attachment = async (): Promise<string | undefined> =>
        (await view()).attachments.find(({ spec }) => spec.source.persistentVolumeName === name)?.metadata?.name;
      keepStorageEvidence(site, view, scope);
      scope.defer(async () => {
        await api.remove(pod, 0);
        await Promise.all([api.remove(claim), api.remove(volume)]);
        // The controller would remove it too, but only after it has waited two minutes for an attacher.
        const left = await attachment();
        if (left)
          await api.remove({ apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', metadata: { name: left } });
      });

      await api.apply(volume);
      // A claim that is seen before its volume waits 15 s for the binder's next pass.
      await scope.until(`the volume ${name} to be available`, async () => {
        const phase = (await view()).volumes.find(({ metadata }) => metadata?.name === name)?.status?.phase;
        return phase === 'Available' || notYet(`it is ${phase ?? 'absent'}`);
      });
      await api.apply(claim);
      await scope.until(
        `the claim ${name} to be bound`,
        async () => volumeOfClaim(await view(), name) ?? notYet('it is Pending'),
        { diagnose: async (waitedMs) => whyClaimWaits(await view(), name, waitedMs) },
      );
      await api.apply(pod);
      const created = await scope.until(
        `a VolumeAttachment of ${name} to ${node}`,
        async () => (await attachment()) ?? notYet('there is none'),
        { diagnose: async (waitedMs) => whyPodWaits(await view(), name, waitedMs) },
      );
      return { name: created, node };
    },

    creator(name) {
      if (!audit) skip("The cluster's audit log cannot be read, and nothing else shows who made a request.");
      return scope.until(`the creation of ${name} to appear in the audit log`, async () => {
        const entry = (await audit.entries()).find(
          (one) => one.verb === 'create' && one.objectRef?.name === name && wasServed(one),
        );
        return entry ? (entry.impersonatedUser ?? entry.user).username : notYet('it is not there');
      });
    },
  };
}
