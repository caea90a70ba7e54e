import type { V1PersistentVolume, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { inOrderOfUse } from '../checks/nodes.ts';
import { notYet, type NotYet, type Scope } from '../checks/scope.ts';
import type { Attachments } from '../checks/volumes.ts';
import { wasServed } from '../diagnosis/audit-entry.ts';
import { callerIn } from '../diagnosis/callers.ts';
import { whyPodWaits } from '../diagnosis/pod-start.ts';
import { volumeOfClaim, type StorageState } from '../diagnosis/storage-state.ts';
import { whyClaimWaits } from '../diagnosis/volume-stages.ts';
import { setTrap } from './admission-trap.ts';
import { idlePodSpec } from './idle-pod.ts';
import { podNamed } from './probe-pod.ts';
import { WORKLOAD_ACCOUNT, type KubernetesSite } from './site.ts';
import { keepStorageEvidence, type StorageView } from './storage-view.ts';

/** No driver has this name, so a volume of it is never mounted and its pod's image is never pulled. */
const ABSENT_DRIVER = 'absent.seatrial.test';
const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };

function unservedVolume(
  namespace: string,
  name: string,
  node: string,
): [V1PersistentVolume, V1PersistentVolumeClaim, V1Pod] {
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const storage = { storage: '1Mi' };
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: name } }];
  const pod = { serviceAccountName: WORKLOAD_ACCOUNT, automountServiceAccountToken: false, volumes };
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      // Reserved, or a pending claim of somebody else's could take it.
      spec: {
        ...common,
        capacity: storage,
        claimRef: { namespace, name },
        csi: { driver: ABSENT_DRIVER, volumeHandle: name },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace, name },
      spec: { ...common, volumeName: name, resources: { requests: storage } },
    },
    { ...podNamed(namespace, name), spec: idlePodSpec(node, pod, ['data']) },
  ];
}

function attachmentOf({ attachments: all }: StorageState, volume: string): string | undefined {
  return all.find(({ spec }) => spec.source.persistentVolumeName === volume)?.metadata?.name;
}

export function attachments(site: KubernetesSite, view: StorageView, scope: Scope): Attachments {
  const { api, audit } = site;
  const node = inOrderOfUse(site.connection.nodes).first;

  /** Gives a pod such a volume, and waits for what `look` finds. */
  async function provoke<T>(name: string, what: string, look: (state: StorageState) => T | NotYet): Promise<T> {
    const [volume, claim, pod] = unservedVolume(site.namespace, name, node);
    keepStorageEvidence(site, view, scope);
    scope.defer(async () => {
      await api.remove(pod, 0);
      await Promise.all([api.remove(claim), api.remove(volume)]);
      // The controller would remove it too, but only after it has waited two minutes for an attacher.
      const left = attachmentOf(await view(), name);
      if (left) await api.remove({ ...ATTACHMENT, metadata: { name: left } });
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
    return scope.until(what, async () => look(await view()), {
      diagnose: async (waitedMs) => whyPodWaits(await view(), name, waitedMs),
    });
  }

  /** Has a second attachment refused, which the one who asked for it reports on the pod. */
  async function creatorOfAnother(): Promise<string> {
    const name = scope.nextName();
    const spec = { attacher: ABSENT_DRIVER, nodeName: node, source: { persistentVolumeName: name } };
    await setTrap(site, scope, {
      apiGroup: 'storage.k8s.io',
      resource: 'volumeattachments',
      when: `has(object.spec.source.persistentVolumeName) && object.spec.source.persistentVolumeName == '${name}'`,
      spring: () => api.objects.create({ ...ATTACHMENT, metadata: { name }, spec }, undefined, 'All'),
    });
    return provoke(name, `an event of ${name} that names who asked for its attachment`, ({ events }) => {
      const said = events
        .filter(({ involvedObject }) => involvedObject.name === name)
        .map(({ message = '' }) => message);
      return said.map(callerIn).find(Boolean)?.user ?? notYet(said.at(-1) ?? 'there is none');
    });
  }

  return {
    async provoke() {
      const name = scope.nextName();
      const what = `a VolumeAttachment of ${name} to ${node}`;
      return { node, name: await provoke(name, what, (state) => attachmentOf(state, name) ?? notYet('there is none')) };
    },

    creator(name) {
      if (!audit) return creatorOfAnother();
      return scope.until(`the creation of ${name} to appear in the audit log`, async () => {
        const entry = (await audit.entries()).find(
          (one) => one.verb === 'create' && one.objectRef?.name === name && wasServed(one),
        );
        return entry ? (entry.impersonatedUser ?? entry.user).username : notYet('it is not there');
      });
    },
  };
}
