import type { Distribution } from '../distribution.ts';
import { parseVersion } from '../release.ts';
import { officialNomadImage, releases } from './releases.ts';

export const nomad: Distribution = {
  title: 'a Nomad cluster that seatrial starts',
  platform: 'nomad',
  keys: ['agentConfig', 'jobs'],
  args: ['server', 'agent'],
  releases,
  parseVersion,
  officialImage: officialNomadImage,
  // It holds no Docker daemon.
  officialImageIsNode: false,
  needsRoot: true,
  programs: ['nomad'],
  capabilities: { auditLog: false, secondClient: true },
  loadImageBuilder: async () => (await import('./image.ts')).imageBuilder,
  loadStart: async () => (await import('./start.ts')).startNomad,
};
