import { cannotStart, notYet, skip, surveyWorkloads } from '../../../harness/sdk/index.ts';
import type { Diagnosis, Fixtures, ObjectOf } from '../../../harness/sdk/index.ts';
import { leaseText, type InstalledController, type LeaseName } from './controller.ts';
import type { Existing } from './requirements.ts';
import { leaseDenials } from './reviews.ts';

async function whyNoPodRuns({ kube }: Fixtures, { title, workload }: InstalledController): Promise<Diagnosis[]> {
  if (!workload) return [];
  if (workload.kind === 'DaemonSet') {
    const { metadata, status } = (await kube.get({ ...workload, apiVersion: 'apps/v1', kind: 'DaemonSet' })) ?? {};
    if (status?.desiredNumberScheduled === 0 && status.observedGeneration === metadata?.generation) {
      const summary = `${title} never leads: no node has the labels that it selects and only taints that it tolerates.`;
      const fix = 'Correct its node selector or its tolerations.';
      return [{ finding: { key: `${title}: runs on no node`, summary, fix }, certain: true }];
    }
  }
  const [state] = (await surveyWorkloads(kube, [workload])).own;
  if (!state?.problem) return [];
  const { key, says, seen, fix, kind } = state.problem;
  const isCause = cannotStart(state) && kind !== 'registry';
  const finding = { key: `${title}: ${key}`, summary: `${title} ${says}.`, facts: { seen }, fix };
  return [{ finding, certain: isCause, unproven: !isCause }];
}

/** Waits until the lease is renewed. It compares two readings, and so relies on no clock of the cluster. */
export async function renewalOf(
  fixtures: Fixtures,
  controller: InstalledController,
  lease: LeaseName,
  existing: Existing,
): Promise<string> {
  const { kube, waitFor, timeouts } = fixtures;
  const read = async (): Promise<ObjectOf<'Lease'>['spec']> =>
    (await kube.get({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', ...lease }))?.spec;
  const first = await read();
  const termMs = (first?.leaseDurationSeconds ?? 0) * 1000;

  async function diagnose(waitedMs: number): Promise<Diagnosis[]> {
    // Until its term is over, a leader may only be between two renewals.
    if (waitedMs < Math.min(Math.max(termMs, timeouts.settling), timeouts.wait)) return [];
    const denials = await leaseDenials(kube, controller, existing, `${controller.title} never leads`);
    if (denials.length > 0) return denials.map((finding) => ({ finding, certain: true }));
    if (controller.workload) return whyNoPodRuns(fixtures, controller);
    return skip(
      `Nobody has renewed the lease ${leaseText(lease)} within its term. Its holder is down, or was removed.`,
    );
  }

  const holder = await waitFor(
    `a renewal of the lease ${leaseText(lease)}`,
    async () => {
      const now = await read();
      if (!now?.holderIdentity) return notYet(now ? 'no holder' : 'no such lease');
      return now.renewTime === first?.renewTime ? notYet(`the renewal of ${now.renewTime}`) : now.holderIdentity;
    },
    { diagnose, intervalMs: 1000 },
  );
  return `${controller.title} leads: ${holder} renewed the lease ${leaseText(lease)}.`;
}
