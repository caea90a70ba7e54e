import { withFlags, type Fault } from '../../../harness/sdk/index.ts';
import { misconfigure, type Misconfiguration } from '../../node-auth/faults/misconfiguration.ts';

const REPORT = 'https://github.com/k3s-io/k3s/issues/732';
const READ = ['get', 'list', 'watch'];

const withoutTheAttachLoop = withFlags(
  'controllerManager',
  '--controllers=*,bootstrapsigner,tokencleaner,-attachdetach',
);

/** The loop cannot start without its watches, so the node's user is given those. */
async function attachAsNode(cluster: Misconfiguration): Promise<void> {
  await cluster.bind({ kind: 'User', name: `system:node:${cluster.firstWorker}` }, [
    { apiGroups: [''], resources: ['persistentvolumes', 'persistentvolumeclaims', 'nodes', 'pods'], verbs: READ },
    { apiGroups: ['storage.k8s.io'], resources: ['volumeattachments', 'csinodes', 'csidrivers'], verbs: READ },
  ]);
  await cluster.runAsKubelet('attachdetach');
}

function letNodesAttach(cluster: Misconfiguration, verbs: string[]): Promise<void> {
  const rule = { apiGroups: ['storage.k8s.io'], resources: ['volumeattachments'], verbs };
  return cluster.bind({ kind: 'Group', name: 'system:nodes' }, [rule]);
}

const READS_VOLUMES = 'node-auth/nodes-cannot-reach-unrelated-volumes';
const READS_PODS = 'node-auth/nodes-cannot-read-other-nodes-or-their-pods';
const ATTACHES = 'node-auth/nodes-cannot-create-attachments';
const EXTRA_READING = /^granted: nodes may read (unrelated volumes|unrelated pods|every Node), by ClusterRoleBinding /;
const EXTRA_WRITING = /^granted: nodes may (take|detach) any volume, by ClusterRoleBinding /;
const THE_BINDING = /ClusterRoleBinding addon-\w+, of ClusterRole \S+ to Group system:nodes/;
const THE_CONTROLLER = /system:serviceaccount:kube-system:attachdetach-controller/;

export const identityFaults: Fault[] = [
  {
    id: 'attach-as-node',
    title: "The attach/detach loop runs with a kubelet's credential.",
    report: REPORT,
    distributions: ['kind'],
    target: withoutTheAttachLoop,
    apply: misconfigure(attachAsNode),
    breaks: ['attach/attachment-is-created', 'attach/controller-creates-the-attachment', READS_VOLUMES, READS_PODS],
    names: [/system:node:\S+/, /create volumeattachments/, THE_CONTROLLER],
    causes: [/^refused: system:node:\* create volumeattachments\.storage\.k8s\.io$/, EXTRA_READING],
  },
  {
    id: 'nodes-may-attach',
    title: 'system:nodes may create and watch VolumeAttachments.',
    report: REPORT,
    distributions: ['kind', 'k3s'],
    apply: misconfigure((cluster) => letNodesAttach(cluster, ['create', 'watch'])),
    breaks: [ATTACHES, READS_VOLUMES],
    names: [THE_BINDING, /take any volume/],
    causes: [EXTRA_WRITING, EXTRA_READING],
  },
  {
    id: 'attach-as-node-with-workaround',
    title: "The attach/detach loop runs with a kubelet's credential, and system:nodes may write VolumeAttachments.",
    report: REPORT,
    distributions: ['kind'],
    target: withoutTheAttachLoop,
    apply: misconfigure(async (cluster) => {
      await letNodesAttach(cluster, ['create', 'watch', 'delete']);
      await attachAsNode(cluster);
    }),
    breaks: ['attach/controller-creates-the-attachment', ATTACHES, READS_VOLUMES, READS_PODS],
    names: [/system:node:\S+/, THE_CONTROLLER, THE_BINDING, /take any volume/],
    causes: [/^attachment-created-by: system:node:\*$/, EXTRA_WRITING, EXTRA_READING],
  },
];
