import type { Finding, Kube } from '../../../harness/sdk/index.ts';
import type { Requirement } from '../diagnosis/needs.ts';
import { cloudFindings, foreseenRefusal } from '../diagnosis/refusals.ts';
import type { InstalledController } from './controller.ts';
import { installedRequirements, type Existing } from './requirements.ts';
import { skipIfRefused } from './survey.ts';

/** Those that the cluster's authorizers deny. */
export async function deniedAmong(kube: Kube, requirements: Requirement[]): Promise<Requirement[]> {
  const reviews = requirements.map(({ who, permission }) => kube.accessReview(who, permission));
  const answers = await Promise.all(reviews).catch(skipIfRefused);
  return requirements.filter((_, index) => !answers[index]?.allowed);
}

/** One finding for each account and request. */
export function denialFindings({ title }: InstalledController, denied: Requirement[], effect: string): Finding[] {
  return cloudFindings(denied.map(foreseenRefusal), [], effect).map((finding) => ({
    ...finding,
    facts: { controller: title, ...finding.facts },
  }));
}

/** The denied requests without which the controller never leads. */
export async function leaseDenials(
  kube: Kube,
  controller: InstalledController,
  existing: Existing,
  effect: string,
): Promise<Finding[]> {
  const { certain } = installedRequirements(controller, existing);
  const ofLease = certain.filter(({ permission, declared }) => permission.resource === 'leases' && !declared);
  return denialFindings(controller, await deniedAmong(kube, ofLease), effect);
}
