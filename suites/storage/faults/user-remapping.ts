import { driverName, plainDriver, type Change, type Driver, type Fault } from '../../../harness/sdk/index.ts';
import { remapping, SKIPPED_WHEN_REMAPPED } from '../../shared-controls/nomad.ts';
import { MOUNTS } from '../prerequisites.ts';

/** By the plugin's id, the type of its task that lacks the setting. Docker refuses the second, which is privileged. */
const MISTAKES: Record<string, Driver['lacksUsernsMode']> = { socketless: 'controller', unprivileged: 'node' };

function withOwnPlugins(broken: boolean): Change {
  const names = Object.keys(MISTAKES).map((id) => driverName(plainDriver(id, '')));
  // A remapped root is nobody to the volume.
  const ownSettings = Object.fromEntries(names.map((name) => [name, { parameters: { mode: '0777' } }]));
  return {
    target: (target) => ({ ...remapping(target), ownStorage: names, ownSettings }),
    deployment(deployment, node) {
      const own = Object.entries(MISTAKES).map(([id, type]) => ({
        ...plainDriver(id, node),
        attach: true,
        separateController: true,
        lacksUsernsMode: broken ? type : undefined,
      }));
      return { ...deployment, drivers: [...deployment.drivers, ...own] };
    },
  };
}

export const pluginWithoutUsernsMode: Fault = {
  id: 'nomad-plugin-without-userns-mode',
  title:
    'Docker remaps users, and the controller of one plugin and the node task of another lack userns_mode = "host".',
  report: 'https://github.com/hashicorp/nomad/issues/15874',
  distributions: ['nomad'],
  ...withOwnPlugins(true),
  control: withOwnPlugins(false),
  breaks: [MOUNTS, 'attach/own-storage-*', 'ownership/own-storage-is-writable-without-root'],
  names: [/cannot create its socket: .* remaps users/, /cannot be privileged: .* remaps users/, /userns_mode = "host"/],
  causes: [/^(socketless|unprivileged)\.seatrial\.test: plugin lacks userns_mode$/],
  exceptions: [SKIPPED_WHEN_REMAPPED],
};
