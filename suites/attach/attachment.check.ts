import { ATTACH_DETACH_CONTROLLER, check, fail, type Fixtures } from '../../harness/sdk/index.ts';
import { requireWritten, write } from './data.ts';
import { DRIVER_WORKS } from './prerequisites.ts';

const REPORT = 'https://github.com/k3s-io/k3s/issues/732';
/** Without --use-service-account-credentials, every controller is this user. */
const CONTROLLER_MANAGER = 'system:kube-controller-manager';

const anAttachment = ({ attachments }: Fixtures): Promise<{ name: string; node: string }> => attachments.provoke();

export const attachmentIsCreated = check(
  {
    id: 'attach/attachment-is-created',
    title: 'A pod with a CSI volume gets a VolumeAttachment',
    why: 'Without one, no driver that attaches can serve a pod: it stays in ContainerCreating for ever.',
    fix: 'Run the attach/detach controller with its own credentials, and leave enableControllerAttachDetach on.',
    reference: REPORT,
    needs: ['kubernetes'],
  },
  async ({ once }) => {
    const { name, node } = await once(anAttachment);

    return `${name} was created for ${node}.`;
  },
);

export const controllerCreatesIt = check(
  {
    id: 'attach/controller-creates-the-attachment',
    title: 'The attach/detach controller creates the VolumeAttachment, as itself',
    why: "A controller that borrows a node's identity works only if nodes may attach volumes, and then any node can take any volume.",
    fix: 'Give the controller manager its own credentials, with --use-service-account-credentials.',
    reference: REPORT,
    needs: ['kubernetes'],
  },
  async ({ attachments, once }) => {
    const { name } = await once(anAttachment);

    const who = await attachments.creator(name);

    if (who !== ATTACH_DETACH_CONTROLLER && who !== CONTROLLER_MANAGER) {
      fail({
        key: `attachment-created-by: ${who.replace(/^system:node:.*/, 'system:node:*')}`,
        summary: `The VolumeAttachment was created by ${who}, and not by the attach/detach controller as itself.`,
        facts: {
          who,
          expected: ATTACH_DETACH_CONTROLLER,
          request: 'create volumeattachments.storage.k8s.io (allowed)',
        },
      });
    }
    return `It was created by ${who}.`;
  },
);

export const driverRegisters = check(
  {
    id: 'attach/driver-registers',
    title: 'A CSI driver that is deployed in the usual way starts and registers',
    why: "Drivers' manifests assume where the node keeps its plugins and that mounts there are shared. If not, none of them works.",
    fix: "Keep the kubelet's directory at /var/lib/kubelet and on a shared mount. On Nomad, allow privileged Docker tasks.",
    reference: 'https://github.com/k3s-io/k3s/issues/840',
    needs: ['csi'],
  },
  async ({ volumes }) => `It is registered on ${(await volumes.registered('csi')).join(' and ')}.`,
);

export const noNeedlessAttachment = check(
  {
    id: 'attach/no-attachment-when-none-is-required',
    title: 'A volume whose driver does not attach is mounted without an attachment',
    why: 'Drivers for network file systems have no attacher. A workload that waited for one would never start.',
    fix: "Set attachRequired: false in the driver's CSIDriver, and let the kubelet and the controller read it.",
    needs: ['witness-mount-group'],
    dependsOn: [...DRIVER_WORKS, 'attach/data-lands-in-the-volume'],
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create({ driver: 'witness-mount-group' });
    const workload = await workloads.submit({ mounts: { data: volume }, steps: { write } });
    await workload.running();

    const nodes = await volumes.attachedTo(volume);

    requireWritten(await workload.finish());
    if (nodes.length > 0) {
      fail({
        key: 'needless-attachment',
        summary: `A volume was attached to ${nodes.join(', ')}, although its driver has nothing to attach.`,
        facts: { expected: 'no attachment', seen: `attached to ${nodes.join(', ')}` },
      });
    }
    return 'It was mounted and written, and never attached.';
  },
);
