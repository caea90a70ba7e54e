import { groupBy } from './grouping.ts';
import { mark, Reasons, section, table, text } from './markdown.ts';
import { headline, LEFTOVERS, leftoversIn, sharedCausesIn } from './matrix-overview.ts';
import { type Cell, type Column, hasChecks, marks, type Matrix, needsReason, type Row, withParts } from './matrix.ts';
import { DRIVER_CAVEAT, groupChanges } from './releases.ts';
import { counted, plain, someOf } from './text.ts';

/** GitHub drops a job summary over 1 MiB. The rest is left for what a workflow adds. */
const MAX_BYTES = 1_000_000;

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

function causes(matrix: Matrix): string[] {
  return table(
    ['Targets', 'Cause', 'Checks'],
    sharedCausesIn(matrix).map(({ targets, outcome, summary, fix, checks }) => [
      text(someOf(targets, 20), 1000),
      `${outcome ? `${mark(outcome)} ` : ''}${text(summary)}${fix ? `<br>Fix: ${text(fix)}` : ''}`,
      text(checks),
    ]),
  );
}

function leftovers(matrix: Matrix, { reasonLength }: Detail): string[] {
  return table(
    LEFTOVERS.head,
    leftoversIn(matrix).map(({ target, object, reason }) => [text(target), text(object), text(reason, reasonLength)]),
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
function reasonText({ outcome, reason, gist = reason }: Cell, limit: number): string {
  const whole = plain(outcome === 'skipped' ? gist : reason);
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
    `${counted(targets.length, 'target')}${targets.length > 0 ? `: ${headline(matrix)}` : ''}.`,
    '',
    ...(detail === details[0] ? [] : [SHORTENED, '']),
    ...verdicts(targets),
    ...section('What stands in the way', causes(matrix)),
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
