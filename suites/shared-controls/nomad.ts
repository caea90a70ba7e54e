import { driverName, plainDriver } from '../../harness/sdk/index.ts';
import type { Change, Control, Deployment, Driver, Exception } from '../../harness/sdk/index.ts';
import { withoutSecondNode } from '../attach/second-node.ts';
import { frontEndDid } from './kubernetes-access.ts';
import { behindNomadFrontEnd, type NomadBehaviour } from './nomad-front-end.ts';

const SLOW_ATTACH_S = 110;
const REMAPPING_CHECK = 'ownership/remapped-user-owns-a-volume-by-its-host-id';

const NO_SECOND_DAEMON: Exception = { checks: [REMAPPING_CHECK], outcome: 'skipped', reason: /only to its own/ };

function frontEnd(behaviour: NomadBehaviour): Control['external'] {
  return { route: (fixtures) => behindNomadFrontEnd(fixtures, behaviour) };
}

type Own = NonNullable<Deployment['ownSettings']>[string] & { size?: string };

/** Deploys a plugin that stands for a user's own, and names it in the target. */
function withOwnPlugin(id: string, driver: Partial<Driver>, { size, ...settings }: Own = {}): Change {
  const name = driverName(plainDriver(id, ''));
  const ownSizes = size === undefined ? {} : { [name]: size };
  return {
    target: (target) => ({ ...target, ownStorage: [name], ownSizes, ownSettings: { [name]: settings } }),
    deployment: (deployment, node) => ({
      ...deployment,
      drivers: [...deployment.drivers, { ...plainDriver(id, node), attach: true, ...driver }],
    }),
  };
}

const REMAPPING_FILES = {
  '/etc/docker/daemon.json': JSON.stringify({ bridge: 'none', iptables: false, 'userns-remap': 'nobody:nogroup' }),
  '/etc/subuid': 'nobody:100000:65536\n',
  '/etc/subgid': 'nobody:100000:65536\n',
};

export const remapping: NonNullable<Change['target']> = (target) => ({
  ...target,
  files: { ...target.files, ...REMAPPING_FILES },
});

export const SKIPPED_WHEN_REMAPPED: Exception = {
  checks: [
    'ownership/prestart-task-hands-the-volume-over',
    'ownership/two-users-share-a-volume-by-its-group',
    'ownership/owner-parameters-reach-the-plugin',
    'ownership/static-host-volume-keeps-its-owner',
    'ownership/dynamic-host-volume-gets-its-owner',
  ],
  outcome: 'skipped',
  reason: /remaps users/,
};

const SECRET = 'open=sesame';

export const nomadControls: Control[] = [
  {
    id: 'nomad-unreliable-front-end',
    title: 'A proxy adds latency, answers some requests with 429, 502 or 503, drops connections and loses answers.',
    distributions: ['nomad'],
    external: frontEnd({ latencyMs: 50, every: { 429: 53, 502: 41, 503: 43, reset: 47, 'lost answer': 13 } }),
    exceptions: [NO_SECOND_DAEMON],
    tookEffect: frontEndDid('429', '502', '503', 'reset', 'lost answer'),
  },
  {
    id: 'nomad-token-is-replaced',
    title: 'A proxy puts its own management token on every request.',
    distributions: ['nomad'],
    external: frontEnd({ replacesTokens: true }),
    exceptions: [NO_SECOND_DAEMON, { checks: ['acl/*'], outcome: 'skipped', reason: /changes X-Nomad-Token/ }],
    tookEffect: frontEndDid('replaced token'),
  },
  {
    id: 'nomad-slow-disk',
    title: `A plugin of the user's own takes ${SLOW_ATTACH_S} s to attach a volume, and answers Aborted until then.`,
    distributions: ['nomad'],
    ...withOwnPlugin('slow', { args: [`--attach-takes=${SLOW_ATTACH_S}s`] }),
    tookEffect: ({ checks }) =>
      checks.some(({ id, durationMs }) => id.includes('/own-storage-') && durationMs >= SLOW_ATTACH_S * 1000),
  },
  {
    id: 'nomad-large-volumes',
    title: "A plugin of the user's own makes no volume below 10 GiB, and the target has that `size`.",
    distributions: ['nomad'],
    ...withOwnPlugin('large', { args: [`--least-bytes=${10 * 2 ** 30}`] }, { size: '10GiB' }),
    tookEffect: ({ checks }) => checks.some(({ id }) => id.includes('/own-storage-')),
  },
  {
    id: 'nomad-plugin-with-secrets',
    title:
      "A plugin of the user's own has a separate controller, wants a secret, has a topology, and expands only unused volumes.",
    distributions: ['nomad'],
    external: {},
    ...withOwnPlugin(
      'guarded',
      {
        separateController: true,
        args: [`--require-secret=phrase=${SECRET}`, '--topology', '--expand=offline', '--snapshots', '--clone'],
      },
      { secrets: { phrase: SECRET }, volumeModes: ['Filesystem', 'Block'] },
    ),
    exceptions: [NO_SECOND_DAEMON],
    tookEffect: ({ checks }) => checks.some(({ message }) => message.includes('guarded.seatrial.test: the restored')),
  },
  {
    id: 'nomad-userns-remap',
    title: 'The Docker daemon of every client remaps users.',
    distributions: ['nomad'],
    target: remapping,
    exceptions: [SKIPPED_WHEN_REMAPPED],
  },
  {
    id: 'nomad-single-node',
    title: 'One agent is both the server and the only client.',
    distributions: ['nomad'],
    target: (target) => ({ ...target, workers: 0 }),
    exceptions: [
      withoutSecondNode(),
      { checks: ['attach/mounted-volume-survives-an-agent-restart'], outcome: 'skipped', reason: /is also a server/ },
      // A dev agent holds its credentials in memory.
      { checks: ['acl/client-*'], outcome: 'skipped', reason: /does not keep its/ },
    ],
  },
];
