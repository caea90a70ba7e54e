import { imageOf } from '../../../harness/sdk/deployment.ts';
import { stateDirectory } from '../../../harness/platforms/driver-storage.ts';
import { runOn } from '../../../harness/platforms/node-command.ts';
import { inOrderOfUse } from '../../../harness/sdk/nodes.ts';
import type { Fault } from '../../../harness/sdk/fault.ts';
import { misconfigure } from '../../node-auth/faults/misconfigure.ts';

const shareOneKubeletUser = misconfigure((cluster) => cluster.shareKubeletUser('kubelet'));

const EMPTY_AND_REOWN = 'mkdir -p "$0" && chown -R 0:0 "$0" && find "$0" -type f -exec truncate -s 0 {} +';
const STOP_CONTAINERS = 'docker ps --quiet --filter "ancestor=$0" | xargs -r docker stop';

export const faults: Fault[] = [
  {
    id: 'upgrade-breaks-access',
    title:
      'The new release takes rights from the attach/detach and cloud controllers, and gives all kubelets one user.',
    report: 'https://github.com/k3s-io/k3s/issues/732',
    distributions: ['kind'],
    async upgraded(cluster) {
      const release = new (await import('./regression.ts')).Regression(cluster);
      await release.revoke(/^system:controller:attachdetach-controller$/, 'create', 'volumeattachments');
      await release.revoke(/^seatrial-cloud-/, 'patch', 'services');
      // Last, since it waits for a binding of its own: by then the authorizer has seen the changes above.
      await shareOneKubeletUser(cluster);
    },
    breaks: [
      'upgrade/new-volume-attaches',
      'upgrade/nodes-keep-their-identity',
      'upgrade/cloud-controller-keeps-its-access',
      'attach/attachment-is-created',
      'attach/controller-creates-the-attachment',
      'node-auth/kubelet-has-its-own-identity',
      'node-auth/nodes-cannot-read-unrelated-secrets',
    ],
    names: [/attachdetach-controller/, /create volumeattachments/, /patch services/, /before +system:node:/],
    causes: [
      /^refused: \S+:attachdetach-controller create volumeattachments\.storage\.k8s\.io$/,
      /^refused: \S+:cloud-controller-manager patch services$/,
      /^kubelet-identity(-changed)?: kubelet$/,
      /^granted: nodes may read unrelated secrets, by ClusterRoleBinding /,
    ],
  },
  {
    id: 'upgrade-deletes-attachments',
    title: 'The new release deletes the VolumeAttachments of mounted volumes.',
    distributions: ['kind'],
    // A fault of its own: a kubelet that restarts after this no longer tends the pod that holds the volume.
    upgraded: async (cluster) => new (await import('./regression.ts')).Regression(cluster).deleteAttachments(),
    breaks: ['upgrade/volume-stays-attached'],
    names: [/ControllerUnpublishVolume/],
    causes: [/^attachment-not-kept$/],
  },
  {
    id: 'upgrade-rewrites-volumes',
    title: 'The upgrade empties the files of existing volumes, and hands them to root.',
    selfTest: true,
    distributions: ['nomad', 'kind', 'k3s'],
    async upgraded({ connection, machines, deployment }) {
      for (const driver of deployment.drivers.filter(({ profiles }) => profiles.includes('witness'))) {
        const volumes = `${stateDirectory(connection.sharedDirectory, driver)}/volumes`;
        await runOn(machines, inOrderOfUse(connection.nodes).first, ['sh', '-c', EMPTY_AND_REOWN, volumes]);
      }
    },
    breaks: ['upgrade/data-survives', 'upgrade/ownership-is-kept'],
    names: [/Data was lost/, /before .*ledger\.txt 1500:/, /seen .*ledger\.txt 0:0/],
    causes: [/^data-lost$/, /^ownership-changed$/],
  },
  {
    id: 'upgrade-stops-workloads',
    title: "The upgrade stops the tasks' containers.",
    distributions: ['nomad'],
    async upgraded({ connection, machines, deployment }) {
      for (const { name } of connection.nodes) {
        await runOn(machines, name, ['sh', '-c', STOP_CONTAINERS, imageOf(deployment, 'probe')]);
      }
    },
    breaks: ['upgrade/workload-keeps-running'],
    names: [/was stopped/],
    causes: [/^workload-was-stopped$/],
  },
];
