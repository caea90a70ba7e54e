import { areaOf } from '../sdk/check.ts';
import { type Cause, causesOf } from './causes.ts';
import { diagnosisOf, reasonOf, reasonWithoutYaml, shortReasonOf } from './diagnosis-text.ts';
import { fixPaths } from './fix-files.ts';
import { groupBy } from '../process/grouping.ts';
import { type OwnPart, ownPartsOf } from './own-parts.ts';
import { type Change, changesIn, compareVersions, isPlainRelease } from './releases.ts';
import { type CheckResult, FORMAT, type Leftover, type Outcome, type Results, wasObserved } from './results.ts';
import { describeTarget, distinctNames } from './run-names.ts';
import { oneLine } from './text.ts';
import { type GateProblem, gateProblemsOf, overallVerdict, tally, type Verdict, verdictOf } from './verdict.ts';

/** A target whose results should be there and are not. */
export interface Missing {
  name: string;
  reason: string;
}

export interface Column extends Partial<Results['target']> {
  name: string;
  /** The run's `--label` or the target's name, and whatever tells it from other runs that are called so. */
  label: string;
  description: string;
  verdict: Verdict | 'missing';
  /** The counts, or why there are none. */
  note: string;
  startedAt?: string;
  ownParts: OwnPart[];
  /** `fixFile` is where a cause's YAML was saved, in the target's folder. */
  causes: (Cause & { fixFile?: string })[];
  objections: GateProblem[];
  leftovers: Leftover[];
}

type CellState = Outcome | 'not-selected' | 'other-platform' | 'not-run' | 'missing';

export interface Cell {
  outcome: CellState;
  reason: string;
  /** The reason without its facts, where it has any. */
  gist?: string;
  /** The reason without the YAML of its fixes, where they have any. */
  withoutYaml?: string;
  /** The reason with advice and evidence, where there are any. */
  diagnosis?: string;
  durationMs?: number;
}

export interface Row {
  id: string;
  area: string;
  title?: string;
  /** Whether the targets that judged this check disagree. */
  differs: boolean;
  changes: Change[];
  /** One for each target, in their order. */
  cells: Cell[];
  /** Where the check judged several StorageClasses or plugins, the cells of each. */
  parts?: { name: string; cells: Cell[] }[];
}

export interface Matrix {
  format: typeof FORMAT;
  verdict: Verdict;
  targets: Column[];
  checks: Row[];
}

/** A sign and a word for each state, so that none rests on colour. */
export const marks: Record<CellState | Column['verdict'], { sign: string; word: string }> = {
  passed: { sign: '✓', word: 'passed' },
  failed: { sign: '✗', word: 'failed' },
  'known-failure': { sign: '△', word: 'known failure' },
  unsupported: { sign: '∅', word: 'unsupported' },
  skipped: { sign: '»', word: 'skipped' },
  error: { sign: '?', word: 'error' },
  'not-selected': { sign: '·', word: 'not selected' },
  'other-platform': { sign: '', word: 'n/a' },
  'not-run': { sign: '·', word: 'not run' },
  missing: { sign: '?', word: 'missing' },
  conforming: { sign: '✓', word: 'conforming' },
  'not conforming': { sign: '✗', word: 'not conforming' },
  'could not tell': { sign: '?', word: 'could not tell' },
  'no check ran': { sign: '·', word: 'no check ran' },
  'not run': { sign: '·', word: 'not run' },
};

/** A cell that says nothing of the cluster needs no explanation of its own, and nor does a pass. */
export function needsReason({ outcome }: Cell): boolean {
  return !['passed', 'not-selected', 'other-platform', 'not-run', 'missing'].includes(outcome);
}

/** A target without checks gets its verdict and reason, but no column of empty cells. */
export function hasChecks({ verdict }: Column): boolean {
  return verdict !== 'not run' && verdict !== 'missing';
}

/** Runs that differ only by their labels stand in the order in which they started. */
const unlabelled = ({ target }: Results): string => describeTarget({ ...target, label: undefined });

/** Each distribution's plain releases stand side by side, and its variants follow. */
function columnOrder(a: Results, b: Results): number {
  return (
    a.target.distribution.localeCompare(b.target.distribution, 'en') ||
    Number(isPlainRelease(b.target)) - Number(isPlainRelease(a.target)) ||
    compareVersions(a.target.version, b.target.version) ||
    (a.target.fault ?? '').localeCompare(b.target.fault ?? '', 'en') ||
    (a.target.control ?? '').localeCompare(b.target.control ?? '', 'en') ||
    a.target.name.localeCompare(b.target.name, 'en') ||
    unlabelled(a).localeCompare(unlabelled(b), 'en') ||
    (a.startedAt ?? '').localeCompare(b.startedAt ?? '', 'en')
  );
}

function columnOf(run: Results, label: string): Column {
  const verdict = verdictOf(run);
  const uncovered =
    run.baseline?.covered === false ? '. The baseline has no target of this name, so it was not used.' : '';
  const causes = causesOf(run);
  const paths = fixPaths(causes);
  return {
    ...run.target,
    label,
    description: describeTarget(run.target),
    verdict,
    note: verdict === 'not run' ? (run.notRun ?? '') : tally(run.checks) + uncovered,
    startedAt: run.startedAt,
    ownParts: ownPartsOf(run),
    causes: causes.map((cause) => ({ ...cause, fixFile: run.fixes?.find((path) => path === paths.get(cause)) })),
    objections: gateProblemsOf(run),
    leftovers: run.leftovers ?? [],
  };
}

export function columnsOf(runs: Results[]): Column[] {
  const labels = distinctNames(runs);
  return runs.map((run, index) => columnOf(run, labels[index] ?? run.target.name));
}

function missingColumn({ name, reason: note }: Missing): Column {
  const label = oneLine(name, 100);
  const nothing = { ownParts: [], causes: [], objections: [], leftovers: [] };
  return { name, label, description: '', verdict: 'missing', note, ...nothing };
}

function cellOf(check: CheckResult | undefined, column: Column): Cell {
  if (column.verdict === 'not run') return { outcome: 'not-run', reason: column.note };
  if (column.verdict === 'missing') return { outcome: 'missing', reason: column.note };
  if (!check) return { outcome: 'not-run', reason: 'The results of this target do not have this check.' };
  const [reason, gist, diagnosis] = [reasonOf(check), shortReasonOf(check), diagnosisOf(check)];
  const withoutYaml = reasonWithoutYaml(check);
  return {
    outcome: check.leftOut ?? check.outcome,
    reason,
    gist: gist === reason ? undefined : gist,
    withoutYaml: withoutYaml === reason ? undefined : withoutYaml,
    diagnosis: diagnosis === reason ? undefined : diagnosis,
    durationMs: check.durationMs,
  };
}

function partCell(check: CheckResult | undefined, name: string, whole: Cell): Cell {
  if (!check?.parts) return whole;
  const part = check.parts.find((one) => one.name === name);
  if (!part) return { outcome: 'not-run', reason: `This target has no ${name}.` };
  if (part.outcome !== 'failed' && part.outcome !== 'error') return { outcome: part.outcome, reason: part.message };
  // A known bug, the baseline, a failed prerequisite and a lost node are applied to the check as a whole.
  if (check.outcome === 'skipped' || (check.outcome === 'error' && !check.accepted)) return whole;
  const accepted = new Set(check.accepted?.map(({ finding }) => finding));
  const isNew =
    check.outcome === 'failed' && check.findings?.some(({ key }) => key.startsWith(`${name}: `) && !accepted.has(key));
  return { outcome: part.outcome === 'failed' && !isNew ? 'known-failure' : part.outcome, reason: part.message };
}

function partsOf(checks: (CheckResult | undefined)[], cells: Cell[]): Row['parts'] {
  const names = [...new Set(checks.flatMap((check) => check?.parts ?? []).map(({ name }) => name))];
  if (names.length < 2) return undefined;
  return names.map((name) => ({ name, cells: cells.map((whole, index) => partCell(checks[index], name, whole)) }));
}

/** The row, and below it one for each of its StorageClasses or plugins. */
export function withParts(row: Row): Row[] {
  const parts = (row.parts ?? []).map(({ name, cells }) => ({
    ...row,
    id: `${row.id} (${name})`,
    title: undefined,
    cells,
  }));
  return [row, ...parts];
}

/** Changes between releases, then other disagreements, then what else is not green. */
function rankOf({ changes, differs, cells }: Row): number {
  if (changes.length > 0) return 0;
  if (differs) return 1;
  return cells.some(needsReason) ? 2 : 3;
}

export function buildMatrix(results: Results[], missing: Missing[] = []): Matrix {
  const runs = results.toSorted(columnOrder);
  const targets = [...columnsOf(runs), ...missing.map(missingColumn)];
  const all = runs.flatMap(({ target, checks }, column) => checks.map((check) => ({ target, column, check })));
  const rows = [...groupBy(all, ({ check }) => check.id)]
    .filter(([, seen]) => seen.some(({ check }) => !check.leftOut))
    .map(([id, seen]): Row => {
      const byColumn = new Map(seen.map(({ column, check }) => [column, check]));
      const observed = seen.filter(({ check }) => wasObserved(check));
      const checks = targets.map((_, index) => byColumn.get(index));
      const cells = targets.map((column, index) => cellOf(checks[index], column));
      return {
        id,
        area: areaOf(id),
        title: seen.findLast(({ check }) => check.title)?.check.title,
        differs: new Set(observed.map(({ check }) => check.outcome)).size > 1,
        changes: changesIn(observed),
        cells,
        parts: partsOf(checks, cells),
      };
    });
  const ranked = rows.map((row) => ({ row, rank: rankOf(row) })).toSorted((a, b) => a.rank - b.rank);
  return {
    format: FORMAT,
    verdict: overallVerdict(targets.map(({ verdict }) => (verdict === 'missing' ? 'could not tell' : verdict))),
    targets,
    // Areas come in the order of their most telling row.
    checks: [...groupBy(ranked, ({ row }) => row.area).values()].flat().map(({ row }) => row),
  };
}
