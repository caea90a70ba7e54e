import type { Change, Control } from '../../../harness/sdk/index.ts';

export const threeControlPlanes: Change['target'] = (target) => ({ ...target, controlPlanes: 3 });

export const disruptionControls: Control[] = [
  {
    id: 'three-control-planes',
    title: 'Three control planes stand behind a load balancer.',
    distributions: ['kind', 'k3s'],
    target: threeControlPlanes,
  },
  {
    id: 'nomad-three-servers',
    title: 'Three servers stand behind a load balancer.',
    distributions: ['nomad'],
    target: threeControlPlanes,
  },
];
