import { createHash } from 'node:crypto';
import type { V1PersistentVolume, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { inOrderOfUse } from '../checks/nodes.ts';
import { notYet, type NotYet, type Scope } from '../checks/scope.ts';
import type { Attachments } from '../checks/volumes.ts';
import { wasServed } from '../diagnosis/audit-entry.ts';
import { callerIn } from '../diagnosis/callers.ts';
import { whyPodWaits } from '../diagnosis/pod-start.ts';
import { whyClaimWaits } from '../diagnosis/volume-stages.ts';
import { setTrap, untilTrapped } from './admission-trap.ts';
import { statusOf } from './api.ts';
import { idlePodSpec } from './idle-pod.ts';
import { podNamed } from './probe-pod.ts';
import { WORKLOAD_ACCOUNT, type KubernetesSite } from './site.ts';
import { keepStorageEvidence, type StorageView } from './storage-view.ts';

/** No driver has this name, so a volume of it is never mounted and its pod's image is never pulled. */
const ABSENT_DRIVER = 'absent.seatrial.test';
const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };
const POLL = { intervalMs: 250 };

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

/** The controller and the kubelet both derive this name. */
function attachmentName(volume: string, node: string): string {
  return `csi-${createHash('sha256').update(`${volume}${ABSENT_DRIVER}${node}`).digest('hex')}`;
}

/** Its waits read the API directly. The cached `view` serves only to explain one that does not end. */
export function attachments(site: KubernetesSite, view: StorageView, scope: Scope): Attachments {
  const { api, audit, namespace } = site;
  const node = inOrderOfUse(site.connection.nodes).first;
  const attachmentOf = (volume: string): typeof ATTACHMENT & { metadata: { name: string } } => ({
    ...ATTACHMENT,
    metadata: { name: attachmentName(volume, node) },
  });
  const isAttaching = (volume: string): Promise<boolean> =>
    api.objects.read(attachmentOf(volume)).then(Boolean, (error: unknown) => {
      if (statusOf(error) === 404) return false;
      throw error;
    });

  /** Gives a pod such a volume, waits for what `look` finds, and removes the pod. */
  async function provoke<T>(name: string, what: string, look: () => Promise<T | NotYet>): Promise<T> {
    const [volume, claim, pod] = unservedVolume(namespace, name, node);
    keepStorageEvidence(site, view, scope);
    scope.defer(async () => {
      await api.remove(pod, 0);
      await Promise.all([api.remove(claim), api.remove(volume)]);
      // The controller would remove it too, but only after it has waited two minutes for an attacher.
      await api.remove(attachmentOf(name));
    });

    await api.apply(volume);
    // A claim that is seen before its volume waits 15 s for the binder's next pass.
    await scope.until(
      `the volume ${name} to be available`,
      async () => {
        const phase = (await api.core.readPersistentVolume({ name })).status?.phase;
        return phase === 'Available' || notYet(`it is ${phase}`);
      },
      POLL,
    );
    await api.apply(claim);
    await scope.until(
      `the claim ${name} to be bound`,
      async () => {
        const phase = (await api.core.readNamespacedPersistentVolumeClaim({ namespace, name })).status?.phase;
        return phase === 'Bound' || notYet(`it is ${phase}`);
      },
      { ...POLL, diagnose: async (waitedMs) => whyClaimWaits(await view(), name, waitedMs) },
    );
    await api.apply(pod);
    const seen = await scope.until(what, look, {
      ...POLL,
      diagnose: async (waitedMs) => whyPodWaits(await view(), name, waitedMs),
    });
    await api.remove(pod, 0);
    return seen;
  }

  /** Has a second attachment refused, which the one who asked for it reports on the pod. */
  async function creatorOfAnother(): Promise<string> {
    const prefix = `${scope.nextName()}-`;
    const spec = { attacher: ABSENT_DRIVER, nodeName: node, source: { persistentVolumeName: `${prefix}0` } };
    const volume = 'object.spec.source.persistentVolumeName';
    await setTrap(site, scope, {
      apiGroup: 'storage.k8s.io',
      resource: 'volumeattachments',
      when: `has(${volume}) && ${volume}.startsWith('${prefix}')`,
      spring: () => api.objects.create({ ...ATTACHMENT, metadata: { name: `${prefix}0` }, spec }, undefined, 'All'),
    });
    let volumes = 0;
    return untilTrapped(scope, 'the attach/detach controller', () => {
      const name = `${prefix}${++volumes}`;
      return provoke(name, `an event of ${name} that names who asked for its attachment`, async () => {
        const fieldSelector = `involvedObject.name=${name}`;
        const { items } = await api.core.listNamespacedEvent({ namespace, fieldSelector });
        const said = items.map(({ message = '' }) => message);
        const caller = said.map(callerIn).find(Boolean);
        return caller || (await isAttaching(name)) ? caller?.user : notYet(said.at(-1) ?? 'there is none');
      });
    });
  }

  return {
    async provoke() {
      const name = scope.nextName();
      const what = `a VolumeAttachment of ${name} to ${node}`;
      await provoke(name, what, async () => (await isAttaching(name)) || notYet('there is none'));
      return { node, name: attachmentName(name, node) };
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
