import { permissionText } from '../../../harness/sdk/index.ts';
import { requirementsOf, type Requirement } from '../diagnosis/needs.ts';
import { leaseText, UNKNOWN_ACTOR, type InstalledController } from './controller.ts';

/** What is there already, and so need not be created. */
export interface Existing {
  /** The names of the accounts in kube-system. */
  accounts: string[];
  /** Each `namespace/name`. */
  leases: string[];
  configMaps: string[];
}

export interface Requirements {
  /** Without one of these, some of its work is not done. */
  certain: Requirement[];
  /** These are for its listener, or for a loop that the provider may not have. */
  possible: Requirement[];
}

const keyOf = ({ who, permission }: Requirement): string => `${who.user} ${permissionText(permission)}`;

export function installedRequirements({ conduct, lease }: InstalledController, existing: Existing): Requirements {
  if (!conduct) return { certain: [], possible: [] };
  const needs = conduct.needs.filter(
    ({ namespace, creates }) => !existing.configMaps.includes(`${namespace}/${creates}`),
  );
  const hasLease = lease !== undefined && existing.leases.includes(leaseText(lease));
  const of = (behaviour: typeof conduct): Requirement[] =>
    requirementsOf({ ...behaviour, needs }, conduct.credentials, existing.accounts).filter(
      ({ who, permission: { verb, resource } }) =>
        who !== UNKNOWN_ACTOR && !(hasLease && verb === 'create' && resource === 'leases'),
    );
  const readsAuthorities = conduct.readsAuthorities && conduct.isKnown;
  const certain = of({ ...conduct, loops: conduct.certainLoops, readsAuthorities, checksCallers: false });
  const keys = new Set(certain.map(keyOf));
  return { certain, possible: of(conduct).filter((one) => !keys.has(keyOf(one))) };
}
