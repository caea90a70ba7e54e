import type { Distribution } from '../distribution.ts';
import { parseVersion } from '../release.ts';
import { officialK3sImage, releases } from './releases.ts';

export const k3s: Distribution = {
  title: 'k3s',
  platform: 'kubernetes',
  keys: ['manifests', 'charts', 'kubeletVersion'],
  args: ['apiServer', 'controllerManager', 'scheduler', 'kubelet', 'server', 'agent'],
  releases,
  parseVersion(written) {
    // Image tags write the "+" as "-".
    const [, upstream = '', build] = /^(.*)[+-](k3s\d{1,2})$/.exec(written) ?? [];
    return parseVersion(upstream) && `${upstream}+${build}`;
  },
  officialImage: officialK3sImage,
  officialImageIsNode: true,
  needsRoot: true,
  programs: ['k3s'],
  capabilities: { auditLog: true, secondClient: false },
  loadImageBuilder: async () => (await import('./image.ts')).imageBuilder,
  loadStart: async () => (await import('./start.ts')).startK3s,
};
