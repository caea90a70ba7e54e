import { groupBy } from '../process/grouping.ts';
import type { Results } from './results.ts';
import { oneLine } from './text.ts';

type Target = Results['target'];

/** `kind 1.34.3, CSI driver witness, fault attach-as-node` */
export function describeTarget(target: Target): string {
  const { origin, upgradedFrom, kubeletVersion, architecture, csiDriver, fault, control } = target;
  return [
    target.label && `target ${target.name}`,
    `${target.distribution} ${target.version}`,
    origin === 'own' && 'own build or settings',
    origin === 'running' && 'external cluster',
    upgradedFrom && `upgraded from ${upgradedFrom}`,
    kubeletVersion && `workers' kubelets ${kubeletVersion}`,
    architecture,
    csiDriver && `CSI driver ${csiDriver}`,
    fault && `fault ${fault}`,
    control && `control ${control}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** `kind-1.34 (kind 1.34.3, amd64)`, or with a label `rc1 (target kind-1.34, kind 1.34.3, amd64)` */
export function headingOf(target: Target): string {
  return `${oneLine(target.label || target.name)} (${oneLine(describeTarget(target))})`;
}

const traits: ((target: Target) => string | undefined)[] = [
  ({ version }) => version,
  ({ origin }) => origin,
  ({ upgradedFrom }) => upgradedFrom && `from ${upgradedFrom}`,
  ({ kubeletVersion }) => kubeletVersion && `kubelets ${kubeletVersion}`,
  ({ architecture }) => architecture,
  ({ csiDriver }) => csiDriver,
];

/** What tells a run from the others that have its label or name. */
function detailsOf(target: Target, namesakes: Target[]): string {
  const { name, label, fault, control } = target;
  const ofTarget = namesakes.filter((other) => other.name === name);
  const telling = traits.filter((trait) => new Set(ofTarget.map(trait)).size > 1);
  // A fault or a control is always named, or its column would read as the release itself.
  const changes = [fault, control].filter((id) => id && !(label || name).includes(id));
  const details = [label && ofTarget.length < namesakes.length && name, ...telling.map((trait) => trait(target))];
  return oneLine([...details, ...changes].filter(Boolean).join(', '), 100);
}

/** A different short name for each run, in their order: its label or its target's name, and what else it takes. */
export function distinctNames(runs: Results[]): string[] {
  const ownName = ({ label, name }: Target): string => oneLine(label || name, 100);
  const targets = runs.map(({ target }) => target);
  const namesakes = groupBy(targets, ownName);
  const names = targets.map((target) => {
    const details = detailsOf(target, namesakes.get(ownName(target)) ?? []);
    return details ? `${ownName(target)} (${details})` : ownName(target);
  });
  return names.map((name, index) => {
    const number = names.slice(0, index + 1).filter((other) => other === name).length;
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (run ${number})`;
  });
}
