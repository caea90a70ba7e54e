import { allChecks } from '../suites/index.ts';
import { releases } from '../harness/config/catalogue.ts';
import { withoutGeneratedNames } from '../harness/sdk/scope.ts';
import { groupBy } from '../harness/process/grouping.ts';
import { mark, Reasons, section, table, text } from '../harness/report/markdown.ts';
import { changes, verdicts } from '../harness/report/matrix-markdown.ts';
import { buildMatrix, type Cell, hasChecks, marks, type Matrix, needsReason } from '../harness/report/matrix.ts';
import { isPlainRelease, minorOf } from '../harness/report/releases.ts';
import { outcomes, type Results } from '../harness/report/results.ts';
import { counted, oneLine } from '../harness/report/text.ts';

type Target = Results['target'];

const written = ({ distribution, version }: Pick<Target, 'distribution' | 'version'>): string =>
  `${distribution}@${minorOf(version)}`;

function commands(targets: Target[]): string[] {
  const run = (...words: string[]): string => `npx seatrial run ${words.join(' ')} --out matrix`;
  const plain = groupBy(targets.filter(isPlainRelease), ({ distribution }) => distribution);
  const variants = targets
    .filter((target) => !isPlainRelease(target))
    .map((target) => {
      const { name, distribution, version, origin = 'stock', upgradedFrom, kubeletVersion, fault } = target;
      if (origin !== 'stock') return `# ${name}: a build or cluster of ${distribution} ${version} that you supply`;
      return run(
        written(target),
        ...(upgradedFrom ? ['--upgrade-from', minorOf(upgradedFrom)] : []),
        ...(kubeletVersion ? ['--kubelet-version', minorOf(kubeletVersion)] : []),
        ...(fault ? ['--fault', fault] : []),
      );
    });
  const lines = [...[...plain.values()].map((line) => run(...new Set(line.map(written)))), ...variants];
  return ['```sh', ...lines.map((line) => oneLine(line)), 'npm run docs:matrix -- matrix', '```', ''];
}

function method(ran: Results[]): string {
  const days = ran.flatMap(({ startedAt }) => startedAt?.slice(0, 10) ?? []).toSorted();
  const when = [...new Set([days[0], days.at(-1)])].join(' to ');
  const assembled = ran.filter(({ target }) => target.images?.[0]?.origin === 'assembled').length;
  const nodes = `${assembled} of them on [assembled nodes](../offline.md#where-images-come-from)`;
  return `It comes from ${counted(ran.length, 'run')}${when && ` of ${text(when)}`}, ${nodes}:`;
}

function checkLink(id: string): string {
  const reference = allChecks.find((check) => check.id === id)?.reference;
  return reference === undefined ? text(id) : `${text(id)} ([background](${reference}))`;
}

function reasonText({ outcome, reason, gist = reason }: Cell): string {
  const [, bug] = /^known .*(https:\/\/[\w./#-]+)$/m.exec(reason) ?? [];
  return `${mark(outcome)}: ${text(withoutGeneratedNames(gist), 500)}${bug ? ` ([upstream bug](${bug}))` : ''}`;
}

/** The rows of one distribution that are not green everywhere. */
function exceptions({ targets, checks }: Matrix, distribution: string): string[] {
  const isShown = targets.map((column) => column.distribution === distribution && hasChecks(column));
  const rows = checks.map(({ id, cells }) => ({ id, cells: cells.filter((_, index) => isShown[index]) }));
  const odd = rows.filter(({ cells }) => cells.some(needsReason)).toSorted((a, b) => a.id.localeCompare(b.id, 'en'));
  const green = rows.filter((row) => !odd.includes(row) && row.cells.some(({ outcome }) => outcome === 'passed'));
  const reasons = new Reasons();
  const sign = (cell: Cell): string =>
    (marks[cell.outcome].sign || 'n/a') + (needsReason(cell) ? ` ${reasons.numberOf(reasonText(cell))}` : '');
  const heads = targets.filter((_, index) => isShown[index]).map(({ label }) => label.replace(`${distribution}-`, ''));
  const lines = table(
    ['Check', ...heads.map((head) => text(head))],
    odd.map(({ id, cells }) => [checkLink(id), ...cells.map(sign)]),
  );
  return [`${counted(green.length, 'check')} passed wherever they ran.`, '', ...lines, ...reasons.lines()];
}

/** docs/reference/compatibility.md. Every release of the catalogue is on it, run or not. */
export function compatibilityPage(results: Results[], revision: string): string {
  const ran = results.filter(({ checks }) => checks.length > 0);
  const matrix = buildMatrix(ran);
  const covered = new Set(ran.flatMap(({ target }) => (isPlainRelease(target) ? written(target) : [])));
  const notRun = releases.map(written).filter((release) => !covered.has(release));
  const legend = [...outcomes, 'not-selected' as const].map((state) => `${marks[state].sign} ${marks[state].word}`);
  const distributions = [...new Set(matrix.targets.flatMap(({ distribution }) => distribution ?? []))];
  return [
    '# Compatibility',
    '',
    `This page is generated, from revision \`${revision}\` of seatrial. ${method(ran)}`,
    '',
    ...commands(
      matrix.targets.map(({ distribution = '', version = '', ...rest }) => ({ distribution, version, ...rest })),
    ),
    ...section('Verdicts', verdicts(matrix.targets)),
    ...(notRun.length > 0
      ? [`**Not run as a stock release:** ${notRun.map((release) => `\`${release}\``).join(', ')}.`, '']
      : []),
    ...section('Changes between releases', changes(matrix.checks)),
    '## What is not green',
    '',
    `${legend.join(', ')}. [Concepts](../concepts.md#outcomes) defines them. A number points to the reason below its table.`,
    '[How checks work](../how-checks-work.md) names the bugs, and the releases that fixed them. An own build has no',
    '[built-in baseline](../ci-and-baselines.md#the-built-in-baseline), so what is a known failure of a stock release can be a failure there.',
    '',
    ...distributions.flatMap((name) => [`### ${text(name)}`, '', ...exceptions(matrix, name)]),
  ].join('\n');
}
