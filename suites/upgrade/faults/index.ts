import { imageOf, stateDirectory, type Fault } from '../../../harness/sdk/index.ts';
import { Misconfiguration } from '../../node-auth/faults/misconfiguration.ts';
import { deleteAttachments, revoke } from './regression.ts';

const EMPTY_AND_REOWN = 'mkdir -p "$0" && chown -R 0:0 "$0" && find "$0" -type f -exec truncate -s 0 {} +';
const STOP_CONTAINERS = 'docker ps --quiet --filter "ancestor=$0" | xargs -r docker stop';

export const upgradeFaults: Fault[] = [
  {
    id: 'upgrade-breaks-access',
    title:
      'The new release takes rights from the attach/detach and cloud controllers, and gives all kubelets one user.',
    report: 'https://github.com/k3s-io/k3s/issues/732',
    distributions: ['kind'],
    async upgraded(fixtures) {
      await revoke(fixtures.kube, /^system:controller:attachdetach-controller$/, 'create', 'volumeattachments');
      await revoke(fixtures.kube, /^seatrial-cloud-/, 'patch', 'services');
      // Last, since it waits for a binding of its own: by then the authorizer has seen the changes above.
      await new Misconfiguration(fixtures).shareKubeletUser('kubelet');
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
    upgraded: deleteAttachments,
    breaks: ['upgrade/volume-stays-attached'],
    names: [/ControllerUnpublishVolume/],
    causes: [/^attachment-not-kept$/],
  },
  {
    id: 'upgrade-rewrites-volumes',
    title: 'The upgrade empties the files of existing volumes, and hands them to root.',
    selfTest: true,
    distributions: ['nomad', 'kind', 'k3s'],
    async upgraded({ cluster, nodes, deployment }) {
      for (const driver of deployment.drivers.filter(({ profiles }) => profiles.includes('witness'))) {
        const volumes = `${stateDirectory(cluster.sharedDirectory, driver)}/volumes`;
        await nodes.run(nodes.first, ['sh', '-c', EMPTY_AND_REOWN, volumes]);
      }
    },
    breaks: ['upgrade/data-survives', 'upgrade/ownership-is-kept'],
    names: [/Data was lost/, /before .*report\.txt 1500:/, /seen .*report\.txt 0:0/],
    causes: [/^data-lost$/, /^ownership-changed$/],
  },
  {
    id: 'upgrade-stops-workloads',
    title: "The upgrade stops the tasks' containers.",
    distributions: ['nomad'],
    async upgraded({ cluster, nodes, deployment }) {
      for (const { name } of cluster.nodes) {
        await nodes.run(name, ['sh', '-c', STOP_CONTAINERS, imageOf(deployment, 'probe')]);
      }
    },
    breaks: ['upgrade/workload-keeps-running'],
    names: [/was stopped/],
    causes: [/^workload-was-stopped$/],
  },
];
