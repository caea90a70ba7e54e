import { briefDiagnosis } from '../report/brief-diagnosis.ts';
import { causesOf } from '../report/causes.ts';
import { isFailedOrError, type CheckResult, type Results } from '../report/results.ts';
import { counted, oneLine, someOf, seconds } from '../report/text.ts';

/** A cause is told by the first check that meets it. The later ones name that check. */
function troubleLines(target: Results['target'], result: CheckResult, earlier: CheckResult[]): string[] {
  const own = causesOf({ target, checks: [...earlier, result] }).filter(({ checks }) => checks.includes(result.id));
  const fresh = own.filter(({ checks }) => checks[0] === result.id);
  const told = own.flatMap(({ checks: [first = ''] }) => (first === result.id ? [] : first));
  const same = `same ${told.length === 1 ? 'cause' : counted(told.length, 'cause')} as ${oneLine(someOf([...new Set(told)], 2))}.`;
  if (fresh.length === 0) return [`The ${same}`];
  return [
    '',
    ...briefDiagnosis(result, fresh).split('\n'),
    ...(told.length > 0 ? [`It also has the ${same}`] : []),
    '',
  ];
}

function reasonLines(target: Results['target'], result: CheckResult, earlier: CheckResult[]): string[] {
  if (isFailedOrError(result)) return troubleLines(target, result, earlier);
  if (result.outcome === 'passed' || result.blockedBy?.length) return [];
  return [oneLine(result.message.split('\n')[0] ?? '')];
}

/** What is printed after the outcome when a check ends. `earlier` has the checks of its target that ended before it. */
export function resultLines(target: Results['target'], result: CheckResult, earlier: CheckResult[]): string[] {
  const { id, durationMs, blockedBy = [], advice = [] } = result;
  const isBlocked = result.outcome === 'skipped' && blockedBy.length > 0;
  const ending = isBlocked ? `blocked by ${someOf(blockedBy, 1)}` : seconds(durationMs);
  const news = advice.filter((text) => !earlier.some((other) => other.advice?.includes(text)));
  const details = [...reasonLines(target, result, earlier), ...news.map((text) => `advice: ${text}`)];
  return [
    `${id}   ${target.distribution} ${target.version}   ${ending}`,
    ...details.map((text) => text.replaceAll(/^(?=.)/gm, '  ')),
  ];
}
