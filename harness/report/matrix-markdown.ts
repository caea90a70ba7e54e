import { groupBy } from '../process/grouping.ts';
import { codeBlock, mark, Reasons, section, table, text } from './markdown.ts';
import { type Cell, type Column, hasChecks, marks, type Matrix, needsReason, type Row, withParts } from './matrix.ts';
import {
  blocksText,
  labelsText,
  LEFTOVERS,
  leftoversIn,
  OWN_PARTS,
  ownPartsIn,
  type SharedCause,
  sharedCausesIn,
  verdictCounts,
} from './overview.ts';
import { DRIVER_CAVEAT, groupChanges } from './releases.ts';
import { counted, plain, someOf } from './text.ts';

/** GitHub drops a job summary over 1 MiB. The rest is left for what a workflow adds. */
const MAX_BYTES = 1_000_000;
const MAX_CAUSES = 100;

interface Detail {
  reasonLength: number;
  tables: boolean;
}

/** Tried in order, until the page fits. */
const details: Detail[] = [
  { reasonLength: 1000, tables: true },
  { reasonLength: 160, tables: true },
  { reasonLength: 160, tables: false },
];

const SHORTENED = '_Shortened to fit a job summary. matrix.html and matrix.json have everything._';

const LEGEND =
  '_A number points to the reason below its table. "n/a" is a promise of the other platform, and "not run" a check ' +
  "that the target's results lack._";

export function verdicts(targets: Column[]): string[] {
  return table(
    ['Target', 'Verdict', 'Tested', 'Checks'],
    targets.map((one) => [text(one.label), mark(one.verdict), text(one.description), text(one.note, 1000)]),
  );
}

/** Paragraphs, and not a table, which cannot hold a code block. */
function cause(shared: SharedCause, { targets }: Matrix, { reasonLength, tables }: Detail): string[] {
  const { outcome, summary, seen, fix, yaml, fixFile, checks } = shared;
  const lines = [
    `${outcome ? mark(outcome) : '**Gate**'}: ${text(summary, 600)}`,
    targets.length > 1 && `Targets: ${text(labelsText(shared.targets, 20), 1000)}`,
    `Checks: ${text(someOf(checks, 3) + blocksText(shared), 1000)}`,
    seen && `Seen: ${text(seen)}`,
    fix && `Fix: ${text(fix, reasonLength)}`,
  ];
  const saved = fixFile ? [`Saved for kubectl apply as ${text(fixFile)}, beside results.json.`, ''] : [];
  return [lines.filter(Boolean).join('<br>'), '', ...(yaml && tables ? codeBlock('yaml', yaml) : []), ...saved];
}

function causes(matrix: Matrix, detail: Detail): string[] {
  const all = sharedCausesIn(matrix.targets);
  const more =
    all.length > MAX_CAUSES ? [`matrix.html has ${counted(all.length - MAX_CAUSES, 'more cause')}.`, ''] : [];
  return [...all.slice(0, MAX_CAUSES).flatMap((each) => cause(each, matrix, detail)), ...more];
}

function ownParts({ targets }: Matrix): string[] {
  const rows = ownPartsIn(targets).map((part) => [
    part.name,
    part.judged ? 'yes' : '**no**',
    text(part.detail, 1000),
    text(labelsText(part.targets, 20), 1000),
  ]);
  return table(OWN_PARTS.head, rows);
}

function leftovers(matrix: Matrix, { reasonLength }: Detail): string[] {
  return table(
    LEFTOVERS.head,
    leftoversIn(matrix.targets).map(({ target, object, reason }) => [
      text(target),
      text(object),
      text(reason, reasonLength),
    ]),
  );
}

export function changes(rows: Row[]): string[] {
  return table(
    ['In', 'Now', 'Was', 'Checks'],
    groupChanges(rows).map(({ release, comparedWith, from, to, driverChanged, checks }) => [
      text(release),
      mark(to),
      `${marks[from].word} on ${text(comparedWith)}${driverChanged ? `. ${DRIVER_CAVEAT}` : ''}`,
      checks.map((id) => text(id)).join('<br>'),
    ]),
  );
}

/** A failure keeps its facts, a line for each. */
function reasonText({ outcome, reason, gist = reason, withoutYaml = reason }: Cell, limit: number): string {
  const whole = plain(outcome === 'skipped' ? gist : withoutYaml);
  const lines = (whole.length > limit ? `${whole.slice(0, limit)}…` : whole).split('\n');
  const labelled = lines.map((line) => text(line.replace(/^([a-z]+) {2,}/, '$1: '), limit + 1));
  return labelled.filter(Boolean).join('<br>') || 'No reason was recorded.';
}

/** One area: its table, then each distinct reason once, under the number that its cells carry. */
function area(rows: Row[], targets: Column[], { reasonLength }: Detail): string[] {
  const shown = targets.flatMap((target, index) =>
    hasChecks(target) && rows.some(({ cells }) => cells[index]?.outcome !== 'other-platform')
      ? [{ target, index }]
      : [],
  );
  const reasons = new Reasons();
  const cellText = (cell: Cell | undefined): string => {
    if (!cell) return '';
    if (!needsReason(cell)) return mark(cell.outcome);
    const number = reasons.numberOf(`${mark(cell.outcome)}: ${reasonText(cell, reasonLength)}`);
    return `${mark(cell.outcome)} (${number})`;
  };
  const lines = table(
    ['Check', ...shown.map(({ target }) => text(target.label))],
    rows.map(({ id, cells }) => [text(id), ...shown.map(({ index }) => cellText(cells[index]))]),
  );
  return [...lines, ...reasons.lines()];
}

function page(matrix: Matrix, detail: Detail): string[] {
  const { verdict, targets, checks } = matrix;
  const areas = detail.tables ? [...groupBy(checks.flatMap(withParts), (row) => row.area)] : [];
  return [
    `# seatrial: ${marks[verdict].word}`,
    '',
    `${counted(targets.length, 'target')}${targets.length > 0 ? `: ${verdictCounts(targets)}` : ''}.`,
    '',
    ...(detail === details[0] ? [] : [SHORTENED, '']),
    ...verdicts(targets),
    ...section('What stands in the way', causes(matrix, detail)),
    ...section(OWN_PARTS.title, ownParts(matrix)),
    ...section(LEFTOVERS.title, leftovers(matrix, detail)),
    ...section('Changes between releases', changes(checks)),
    ...(areas.length > 0 ? [LEGEND, ''] : []),
    ...areas.flatMap(([name, rows]) => section(text(name), area(rows, targets, detail))),
  ];
}

export function matrixMarkdown(matrix: Matrix): string {
  let bytes = Buffer.alloc(0);
  for (const detail of details) {
    bytes = Buffer.from(page(matrix, detail).join('\n'));
    if (bytes.length <= MAX_BYTES) return bytes.toString();
  }
  return bytes.subarray(0, bytes.lastIndexOf('\n', MAX_BYTES - 1) + 1).toString();
}
