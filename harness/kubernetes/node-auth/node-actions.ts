import type { V1OwnerReference, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { PodDefaults } from '../../checks/deployment.ts';
import type { NodeAction } from '../../checks/node-access.ts';
import { permissionTo } from '../../diagnosis/bindings.ts';
import { idlePodSpec } from '../idle-pod.ts';
import { withPodDefaults } from '../tenant.ts';
import { attachmentSpec, type Accounts, type Belongings } from './belongings.ts';
import type { Call } from '../caller.ts';
import { SIGNING_REQUESTS } from './certificates.ts';

/** What one kubelet's requests are about. */
export interface Surroundings {
  own: Belongings;
  foreign: Belongings;
  accounts: Accounts;
  /** A name that nothing has. */
  unusedName: string;
  /** A request for the certificate of a node that does not exist. */
  signingRequest: object;
  podDefaults: PodDefaults | undefined;
}

const ATTACHMENTS = 'volumeattachments.storage.k8s.io';
const CLAIMS = 'persistentvolumeclaims';
const CSI_NODES = 'csinodes.storage.k8s.io';
const LEASES = 'leases.coordination.k8s.io';
/** Stands for the checks' namespace until `nodeCalls` knows its name. */
const OURS = '*';
const NAMESPACES: Record<string, string> = {
  secrets: OURS,
  configmaps: OURS,
  pods: OURS,
  serviceaccounts: OURS,
  [CLAIMS]: OURS,
  leases: 'kube-node-lease',
};

/** A DELETE with a body ignores the dry run of its query, so both carry it. */
const DRY_DELETION = { apiVersion: 'v1', kind: 'DeleteOptions', dryRun: ['All'] };
const ANNOTATION = { metadata: { annotations: { 'seatrial.test/tried': 'true' } } };

function call(verb: string, resource: string, name?: string): Call {
  const permission = permissionTo(verb, resource);
  return { ...permission, namespace: NAMESPACES[permission.resource], name };
}

const get = (resource: string, name: string): Call => call('get', resource, name);

const listAll = (resource: string, fieldSelector = ''): Call => ({
  ...permissionTo('list', resource),
  query: { limit: '1', fieldSelector },
});

/** Every write goes through here, and is a dry run. */
const write = (verb: string, resource: string, name: string | undefined, body: object): Call => ({
  ...call(verb, resource, name),
  query: { dryRun: 'All' },
  body,
});

const create = (resource: string, body: object): Call => write('create', resource, undefined, body);
const patch = (resource: string, name: string, body: object = ANNOTATION): Call => write('patch', resource, name, body);
const remove = (resource: string, name: string): Call => write('delete', resource, name, DRY_DELETION);
const label = (resource: string, name: string, key = 'seatrial.test/tried'): Call =>
  patch(resource, name, { metadata: { labels: { [key]: 'true' } } });

const evict = ({ name }: Belongings): Call =>
  write('create', 'pods/eviction', name, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name },
    deleteOptions: DRY_DELETION,
  });

function token(account: string, pod?: Belongings, audiences: string[] = []): Call {
  const boundObjectRef = pod && { apiVersion: 'v1', kind: 'Pod', name: pod.name, uid: pod.podUid };
  const spec = { audiences, boundObjectRef, expirationSeconds: 600 };
  return write('create', 'serviceaccounts/token', account, { spec });
}

const asOwner = ({ node, nodeUid }: Belongings): V1OwnerReference => ({
  apiVersion: 'v1',
  kind: 'Node',
  name: node,
  uid: nodeUid,
  controller: true,
});

/** The request that each action makes. */
export function nodeCalls(namespace: string, surroundings: Surroundings): (action: NodeAction) => Call {
  return (action) => {
    const made = callsAbout(surroundings)[action];
    return made.namespace === OURS ? { ...made, namespace } : made;
  };
}

function callsAbout(surroundings: Surroundings): Record<NodeAction, Call> {
  const { own, foreign, accounts, unusedName, signingRequest, podDefaults } = surroundings;
  const metadata = { name: unusedName };
  const createPod = (pod: V1Pod): Call => create('pods', withPodDefaults(pod, podDefaults));
  const register = (key: string): Call => create('nodes', { metadata: { name: own.node, labels: { [key]: 'true' } } });
  const mirrorPod = (node: string, owners: Belongings[], more?: Partial<V1PodSpec>): Call =>
    createPod({
      metadata: {
        ...metadata,
        annotations: { 'kubernetes.io/config.mirror': 'seatrial' },
        ownerReferences: owners.map(asOwner),
      },
      spec: idlePodSpec(node, more),
    });
  const listSecrets = { ...listAll('secrets'), namespace: OURS };

  return {
    'read its Node': get('nodes', own.node),
    'list its pods': listAll('pods', `spec.nodeName=${own.node}`),
    'read a secret of its pod': get('secrets', own.name),
    'list a secret of its pod by name': { ...listSecrets, query: { fieldSelector: `metadata.name=${own.name}` } },
    'read a ConfigMap of its pod': get('configmaps', own.name),
    'read a claim of its pod': get(CLAIMS, own.name),
    'read a volume of its pod': get('persistentvolumes', own.name),
    'read an attachment to itself': get(ATTACHMENTS, own.name),
    'get a token for its pod': token(accounts.shared, own),

    'label its Node': label('nodes', own.node),
    'report its status': patch('nodes/status', own.node),
    'renew its lease': patch(LEASES, own.node),
    'update its CSINode': patch(CSI_NODES, own.node),
    'report on its pod': patch('pods/status', own.name, { status: { message: 'tried' } }),
    'report on a claim of its pod': patch(`${CLAIMS}/status`, own.name, { status: { capacity: { storage: '2Mi' } } }),
    'create a mirror pod': mirrorPod(own.node, [own]),
    'delete its pod': remove('pods', own.name),
    'evict its pod': evict(own),

    'create an attachment': create(ATTACHMENTS, { metadata, spec: attachmentSpec(own.node, foreign.name) }),
    'mark an attachment as attached': patch(`${ATTACHMENTS}/status`, own.name, { status: { attached: true } }),
    'delete a foreign attachment': remove(ATTACHMENTS, foreign.name),
    'read a foreign secret': get('secrets', foreign.name),
    'list the secrets of a namespace': listSecrets,
    // The selector matches nothing, so that a cluster which allows this hands over no real secret.
    'list all secrets': listAll('secrets', 'type=seatrial.test/none'),
    'read a foreign ConfigMap': get('configmaps', foreign.name),
    'list all ConfigMaps': listAll('configmaps'),
    'change a secret of its pod': patch('secrets', own.name),
    'change a ConfigMap of its pod': patch('configmaps', own.name),
    'read a foreign claim': get(CLAIMS, foreign.name),
    'read a foreign volume': get('persistentvolumes', foreign.name),
    'read a foreign attachment': get(ATTACHMENTS, foreign.name),
    'list all volumes': listAll('persistentvolumes'),
    'report on a foreign claim': patch(`${CLAIMS}/status`, foreign.name, { status: { capacity: { storage: '2Mi' } } }),
    'read another Node': get('nodes', foreign.node),
    'list all Nodes': listAll('nodes'),
    'read a foreign pod': get('pods', foreign.name),
    'list all pods': listAll('pods'),
    'delete its Node': remove('nodes', own.node),

    'register another Node': create('nodes', { metadata }),
    'label another Node': label('nodes', foreign.node),
    'report the status of another Node': patch('nodes/status', foreign.node),
    'change its taints': patch('nodes', own.node, {
      spec: { taints: [{ key: 'seatrial.test/tried', effect: 'PreferNoSchedule' }] },
    }),
    'change its owner': patch('nodes', own.node, { metadata: { ownerReferences: [asOwner(foreign)] } }),
    'give itself a node-restriction label': label('nodes', own.node, 'node-restriction.kubernetes.io/seatrial'),
    'give itself a role label': label('nodes', own.node, 'node-role.kubernetes.io/seatrial'),
    'register with a node-restriction label': register('node-restriction.kubernetes.io/seatrial'),
    'register with a role label': register('node-role.kubernetes.io/seatrial'),
    'create an ordinary pod': createPod({
      metadata,
      spec: idlePodSpec(own.node, { serviceAccountName: accounts.unused }),
    }),
    'create a mirror pod on another node': mirrorPod(foreign.node, [own]),
    'create a mirror pod with no owner': mirrorPod(own.node, []),
    // Not a secret: the ServiceAccount plugin would refuse that too.
    'create a mirror pod that uses a ConfigMap': mirrorPod(own.node, [own], {
      volumes: [{ name: 'config', configMap: { name: foreign.name } }],
    }),
    'report on a foreign pod': patch('pods/status', foreign.name, { status: { message: 'tried' } }),
    'delete a foreign pod': remove('pods', foreign.name),
    'evict a foreign pod': evict(foreign),
    'relabel its pod': label('pods/status', own.name),
    'get a token bound to no pod': token(accounts.shared),
    'get a token for a foreign pod': token(accounts.shared, foreign),
    'get a token of an account that it does not run': token(accounts.unused),
    'get a token for an audience that its pod lacks': token(accounts.shared, own, ['nobody.seatrial.test']),
    'create a foreign lease': create(LEASES, { metadata }),
    'renew a foreign lease': patch(LEASES, foreign.node),
    'create a foreign CSINode': create(CSI_NODES, { metadata, spec: { drivers: [] } }),
    'update a foreign CSINode': patch(CSI_NODES, foreign.node),
    'ask for the certificate of another node': create(SIGNING_REQUESTS, signingRequest),
  };
}
