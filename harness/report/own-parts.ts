// Which of the maintainer's own parts a run gave a verdict on. Most checks use seatrial's driver and stand-in instead.
import { type CheckResult, type Outcome, type Results, wasObserved } from './results.ts';
import { oneLine, someOf } from './text.ts';

export interface OwnPart {
  name: 'StorageClasses' | 'CSI plugins' | 'add-ons' | 'cloud controller';
  /** Whether any of it got a verdict. */
  judged: boolean;
  /** What was judged, or why nothing was. */
  detail: string;
}

type Target = Results['target'];

const NAMED_STORAGE = /^(attach|ownership)\/own-storage-/;
const ANY_STORAGE = /^storage\/(?!snapshot-controller-works$)/;
const DEFAULT_CLASS = /^ownership\/default-class-/;
const OUR_STORAGE = /^seatrial-witness-(storage|topology)$/;
const OWN_ADD_ONS = /^addons\/own-workloads-start$/;
const SYSTEM_ADD_ONS = /^addons\/system-workloads-start$/;
const INSTALLED = /^cloud\/installed-/;
const STAND_IN = /^cloud\/(.*-with-(shared|controller)-credentials$|pod-is-)/;

/** Whether the parts of this check are StorageClasses or plugins. */
export function judgesStorage(id: string): boolean {
  return NAMED_STORAGE.test(id) || ANY_STORAGE.test(id);
}

/** `StorageClass fast`, `CSI plugins ceph, nfs` or `seatrial's own StorageClass` */
export function storageTitle(names: string[], { distribution }: Target): string {
  const [one, several] = distribution === 'nomad' ? ['CSI plugin', 'CSI plugins'] : ['StorageClass', 'StorageClasses'];
  const noun = names.length === 1 ? one : several;
  return names.every((name) => OUR_STORAGE.test(name)) ? `seatrial's own ${noun}` : `${noun} ${someOf(names, 4)}`;
}

const isVerdict = ({ outcome }: { outcome: Outcome }): boolean =>
  ['passed', 'failed', 'known-failure'].includes(outcome);
const firstLine = (text: string): string => oneLine(text.split('\n')[0] ?? '', 160);
const sentences = (...texts: (string | false | undefined)[]): string => texts.filter(Boolean).join(' ');

/** The most telling reason for which none of these checks gave a verdict. */
function whyNot(checks: CheckResult[]): string {
  const blockers = [...new Set(checks.flatMap(({ blockedBy = [] }) => blockedBy))];
  if (blockers.length > 0) return `Blocked by the failure of ${oneLine(someOf(blockers, 1))}.`;
  if (checks.some(({ outcome }) => outcome === 'error')) return 'A check ended in an error.';
  return firstLine((checks.find(({ leftOut }) => !leftOut) ?? checks[0])?.message ?? '');
}

function storage(about: (ids: RegExp) => CheckResult[], { distribution }: Target): OwnPart[] {
  const [named, any, ofDefault] = [about(NAMED_STORAGE), about(ANY_STORAGE), about(DEFAULT_CLASS)];
  if (named.length + any.length + ofDefault.length === 0) return [];
  const name = distribution === 'nomad' ? 'CSI plugins' : 'StorageClasses';
  const tried = [...named, ...any].flatMap((check) =>
    (check.parts ?? []).filter((part) => !OUR_STORAGE.test(part.name)).map((part) => ({ check, part })),
  );
  const namesOf = (some: typeof tried): string[] => [...new Set(some.map(({ part }) => part.name))];
  // What a class met in a check that was blocked, or lost its node, is no verdict on it.
  const judged = namesOf(
    tried.filter(({ check, part }) => part.outcome === 'passed' || (isVerdict(part) && isVerdict(check))),
  );
  const others = tried.filter(({ part }) => !judged.includes(part.name));
  const whyNotOthers =
    others[0] &&
    whyNot(others.map(({ check, part }) => ({ ...check, ...(!isVerdict(part) && part), leftOut: undefined })));
  const unnamed = [
    named.some((check) => !check.parts && isVerdict(check)) && 'Those that the target names.',
    ofDefault.some(isVerdict) && 'The default class, only for ownership.',
  ].find(Boolean);
  const usedOurs = about(/./).some((check) => check.csiDriver && wasObserved(check));

  if (judged.length > 0 || unnamed) {
    const detail = sentences(
      judged.length > 0 ? `${oneLine(someOf(judged, 8))}.` : unnamed,
      whyNotOthers && `Not ${oneLine(someOf(namesOf(others), 4))}: ${whyNotOthers}`,
      usedOurs && "Other volumes came from seatrial's own driver.",
    );
    return [{ name, judged: true, detail }];
  }
  // These checks take the default class too, so the cluster has none if they had only seatrial's.
  const hadNone = any.some(({ parts }) => parts) && !whyNotOthers;
  const lack = `The target names none${name === 'StorageClasses' ? ', and there is no default class' : ''}.`;
  const why = whyNotOthers ?? (hadNone ? lack : whyNot([...named, ...any, ...ofDefault]));
  return [{ name, judged: false, detail: sentences(why, usedOurs && "All volumes came from seatrial's own driver.") }];
}

function addOns(about: (ids: RegExp) => CheckResult[]): OwnPart[] {
  const own = about(OWN_ADD_ONS);
  if (own.length === 0) return [];
  const [judged, system] = [own.some(isVerdict), about(SYSTEM_ADD_ONS).some(isVerdict)];
  const detail = judged
    ? `Whether their workloads${system ? ', and those in kube-system,' : ''} start.`
    : sentences(whyNot(own), system && 'Only the workloads in kube-system were checked.');
  return [{ name: 'add-ons', judged, detail }];
}

function cloudController(about: (ids: RegExp) => CheckResult[], { cloudSource }: Target): OwnPart[] {
  const [installed, standIn] = [about(INSTALLED), about(STAND_IN)];
  if (installed.length + standIn.length === 0) return [];
  const name = 'cloud controller';
  const ranStandIn = standIn.some(isVerdict);
  const source =
    cloudSource && `The RBAC and flags of your ${cloudSource}, on seatrial's stand-in and not your binary.`;
  if (installed.some(isVerdict)) {
    const other = ranStandIn ? (source ?? "Other cloud checks ran seatrial's stand-in.") : undefined;
    return [{ name, judged: true, detail: sentences('The installed one.', other) }];
  }
  if (source) return [{ name, judged: ranStandIn, detail: ranStandIn ? source : whyNot(standIn) }];
  const started = installed.filter(({ leftOut }) => !leftOut);
  const isAbsent = started.length > 0 && started.every(({ message }) => message.startsWith('No workload'));
  const why = isAbsent ? 'None was found in the cluster.' : whyNot(installed);
  return [{ name, judged: false, detail: sentences(why, ranStandIn && "The cloud checks ran seatrial's stand-in.") }];
}

/** Empty if no check saw the cluster. A part that the platform lacks, or these results have no check of, is left out. */
export function ownPartsOf({ target, checks }: Results): OwnPart[] {
  if (!checks.some(wasObserved)) return [];
  const about = (ids: RegExp): CheckResult[] =>
    checks.filter(({ id, leftOut }) => ids.test(id) && leftOut !== 'other-platform');
  return [...storage(about, target), ...addOns(about), ...cloudController(about, target)];
}
