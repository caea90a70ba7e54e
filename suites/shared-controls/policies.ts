import type { Control } from '../../harness/sdk/control.ts';

export const controls: Control[] = [
  {
    id: 'pod-policies',
    title:
      'Admission policies require labels, tagged images, requests and limits of every pod, and a quota allows 20 pods at once.',
    distributions: ['kind', 'k3s'],
    target: (target) => ({ ...target, podDefaults: { labels: { team: 'release' } } }),
    apply: async (cluster) => (await import('./pod-policies.ts')).enforcePodPolicies(cluster, 'team', 20),
  },
];
