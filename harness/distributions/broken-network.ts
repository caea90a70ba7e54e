import type { Survey } from '../platforms/kubernetes/add-ons/survey.ts';
import { cannotStart, describeWorkload } from '../platforms/workload-state.ts';

/** Why the nodes will never be ready, if they lack a network and all that would install one cannot start. */
export function brokenNetwork(survey: Survey | undefined): { whose: 'own' | 'system'; why: string } | undefined {
  const { own = [], system = [], snapshot } = survey ?? {};
  const lacksNetwork = snapshot?.nodes.some(({ status }) =>
    status?.conditions?.some(({ type, message }) => type === 'Ready' && message?.includes('NetworkPluginNotReady')),
  );
  const installers = [...own, ...system].filter(
    ({ kind, spec }) =>
      kind === 'DaemonSet' && spec?.volumes?.some(({ hostPath }) => /cni\/net\.d/.test(hostPath?.path ?? '')),
  );
  if (!lacksNetwork || installers.length === 0 || !installers.every(cannotStart)) return undefined;
  const whose = installers.some((one) => own.includes(one)) ? 'own' : 'system';
  return { whose, why: `The nodes have no network: ${installers.map(describeWorkload).join('; ')}` };
}
