import { plainDriver, type Control } from '../../harness/sdk/index.ts';

const SLOW_CLASS = 'seatrial-slow';
const ATTACH_SECONDS = 110;

export const slowDisk: Control = {
  id: 'slow-disk',
  title: `A class of the user's own makes no volume under 4 GiB, and answers "pending" for ${ATTACH_SECONDS} s before one is attached.`,
  distributions: ['kind', 'k3s'],
  target: (target) => ({ ...target, ownStorage: [SLOW_CLASS], ownSizes: { [SLOW_CLASS]: '4Gi' } }),
  deployment(deployment, node) {
    const args = [`--attach-takes=${ATTACH_SECONDS}s`, `--least-bytes=${4 * 2 ** 30}`];
    const slow = { ...plainDriver('slow', node), attach: true, attacher: true, args };
    return { ...deployment, drivers: [...deployment.drivers, slow] };
  },
  tookEffect: ({ checks }) =>
    checks.some(({ id, durationMs }) => id.includes('/own-storage-') && durationMs >= ATTACH_SECONDS * 1000),
};
