import type { Distribution } from '../distribution.ts';
import { parseVersion } from '../release.ts';
import { kindSource, kubernetesPrograms, officialKindImage, releases } from './releases.ts';

export const kind: Distribution = {
  title: 'kind',
  platform: 'kubernetes',
  keys: ['manifests', 'charts', 'kubeletVersion', 'kindConfig'],
  args: ['apiServer', 'controllerManager', 'scheduler', 'kubelet'],
  releases,
  parseVersion,
  officialImage: officialKindImage,
  officialImageIsNode: true,
  needsRoot: false,
  programs: kubernetesPrograms,
  tools: [kindSource],
  capabilities: { auditLog: true, secondClient: false },
  async loadImageBuilder() {
    const [{ assembly }, { kindNodeFromBinaries }] = await Promise.all([import('./image.ts'), import('./binaries.ts')]);
    return { assembly, fromBinaries: kindNodeFromBinaries };
  },
  async loadStart(engine, progress) {
    const { startKind } = await import('./start.ts');
    const program = await (await import('./image.ts')).kindProgram(engine, progress);
    return (infra, images) => startKind(infra, images, program);
  },
};
