import { permissionText, type RoleBinding } from '../../../harness/sdk/index.ts';
import { isGranted, requirementsText, type Requirement } from './needs.ts';

interface Access {
  requirements: Requirement[];
  bindings: RoleBinding[];
}

function lacking({ requirements, bindings }: Access): Requirement[] {
  return requirements.filter((requirement) => !isGranted(requirement, bindings));
}

/** Advice on what a chart lacks `there`, in another namespace, unless it lacks that `here` in kube-system too. */
export function lostOutsideKubeSystem(here: Access, there: Access, namespace: string): string[] {
  const keyOf = ({ who, permission }: Requirement): string => `${who.name} ${permissionText(permission)}`;
  const anyway = new Set(lacking(here).map(keyOf));
  const lost = lacking(there).filter((requirement) => !anyway.has(keyOf(requirement)));
  if (lost.length === 0) return [];
  return [
    `The chart works only in kube-system. Released in ${namespace}, it would need these permissions: ${requirementsText(lost)}. ` +
      "Bind these in kube-system whatever the release's namespace, or have the chart refuse any other.",
  ];
}
