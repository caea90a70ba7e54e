import { groupBy } from './grouping.ts';
import { type Cell, type Column, hasChecks, headline, isBlank, marks, type Matrix, type Row } from './matrix.ts';
import { describeChange } from './releases.ts';
import { counted, oneLine, someOf } from './text.ts';

/** GitHub drops a job summary over 1 MiB. The rest is room for what a workflow adds. */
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

/** Addresses are escaped too: a bare one becomes a link, which swallows the backslashes after it. */
function text(value: string, limit?: number): string {
  return oneLine(value, limit)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll(/[\\`*_[\]|~$@]|:(?=\/\/)|(?<=www)\.|#$/gi, '\\$&');
}

function mark(state: keyof typeof marks): string {
  const { sign, word } = marks[state];
  const words = `${sign} ${word}`.trim();
  return ['failed', 'error', 'not conforming', 'could not tell'].includes(state) ? `**${words}**` : words;
}

function table(head: string[], rows: string[][]): string[] {
  return [...[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`), ''];
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`## ${title}`, '', ...lines] : [];
}

function verdicts(targets: Column[]): string[] {
  return table(
    ['Target', 'Verdict', 'Tested', 'Checks'],
    targets.map(({ label, verdict, description, note }) => [
      text(label),
      mark(verdict),
      text(description),
      text(note, 1000),
    ]),
  );
}

function obstacles(targets: Column[]): string[] {
  const rows = targets.flatMap(({ label, causes, objections }) => [
    ...causes.map(({ outcome, summary, fix, checks, blocked }) => [
      text(label),
      `${mark(outcome)} ${text(summary)}${fix ? `<br>Fix: ${text(fix)}` : ''}`,
      text(someOf(checks, 3)) + (blocked.length > 0 ? `; blocks ${counted(blocked.length, 'other')}` : ''),
    ]),
    ...objections.map(({ check, message }) => [text(label), text(message), text(check)]),
  ]);
  return rows.length > 0 ? table(['Target', 'Cause', 'Checks'], rows) : [];
}

function changes(rows: Row[]): string[] {
  const changed = rows.flatMap(({ id, changes: all }) => all.map((change) => [text(id), text(describeChange(change))]));
  return changed.length > 0 ? table(['Check', 'Changed in'], changed) : [];
}

function needsReason(cell: Cell): boolean {
  return cell.outcome !== 'passed' && !isBlank(cell);
}

/** One area: its table, then each distinct reason once, under the number that its cells carry. */
function area(rows: Row[], targets: Column[], { reasonLength }: Detail): string[] {
  const shown = targets.flatMap((target, index) =>
    hasChecks(target) && rows.some(({ cells }) => cells[index]?.outcome !== 'other-platform')
      ? [{ target, index }]
      : [],
  );
  const reasons = new Map<string, number>();
  const cellText = (cell: Cell | undefined): string => {
    if (!cell) return '';
    if (!needsReason(cell)) return mark(cell.outcome);
    const reason = `${mark(cell.outcome)}: ${text(cell.reason, reasonLength) || 'No reason was recorded.'}`;
    const number = reasons.get(reason) ?? reasons.size + 1;
    reasons.set(reason, number);
    return `${mark(cell.outcome)} (${number})`;
  };
  const lines = table(
    ['Check', ...shown.map(({ target }) => text(target.label))],
    rows.map(({ id, cells }) => [text(id), ...shown.map(({ index }) => cellText(cells[index]))]),
  );
  return [
    ...lines,
    ...[...reasons].map(([reason, number]) => `${number}. ${reason}`),
    ...(reasons.size > 0 ? [''] : []),
  ];
}

function page(matrix: Matrix, detail: Detail): string[] {
  const { verdict, targets, checks } = matrix;
  const areas = detail.tables ? [...groupBy(checks, (row) => row.area)] : [];
  return [
    `# seatrial: ${marks[verdict].word}`,
    '',
    `${counted(targets.length, 'target')}${targets.length > 0 ? `: ${headline(matrix)}` : ''}.`,
    '',
    ...(detail === details[0] ? [] : [SHORTENED, '']),
    ...verdicts(targets),
    ...section('What stands in the way', obstacles(targets)),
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
