// What a terminal or an annotation says of a check. results.json, JUnit and the matrix have the whole diagnosis.
import type { Cause } from './causes.ts';
import { labelled } from './labelled.ts';
import { type CheckResult, findingsOf } from './results.ts';
import { counted, oneLine, plain } from './text.ts';

const MAX_CAUSES = 6;
const MAX_FACT_LINES = 3;
const MAX_ERROR_LINES = 12;
const MAX_LINE_LENGTH = 300;

const DIRECTIONS = /^(evidence|rerun) {2,}/;

/** A log says most at its end, and any other text at its start. */
function clipped(text: string, limit: number, keep: 'start' | 'end' = 'start'): string {
  const lines = plain(text)
    .trimEnd()
    .split('\n')
    .map((line) => (line.length > MAX_LINE_LENGTH ? oneLine(line, MAX_LINE_LENGTH) : line));
  if (lines.length <= limit + 1) return lines.join('\n');
  const gap = `… ${lines.length - limit} more lines`;
  return (keep === 'start' ? [...lines.slice(0, limit), gap] : [gap, ...lines.slice(-limit)]).join('\n');
}

function causeText(check: CheckResult, { summary, fix, yaml, keys }: Cause): string {
  const finding = findingsOf(check).find(({ key }) => keys.includes(key));
  const facts = Object.entries(finding?.facts ?? {}).map(([label, text]) =>
    labelled(label, clipped(text, MAX_FACT_LINES, label === 'log' ? 'end' : 'start')),
  );
  const words = [fix, yaml && 'see the YAML in the summary.'].filter(Boolean).join(' ');
  // A failed expectation has its expected and received values on lines of their own.
  const headline = finding?.summary.includes('\n') ? clipped(finding.summary, MAX_ERROR_LINES) : summary;
  return [headline, ...facts, ...(words ? [labelled('fix', clipped(words, MAX_ERROR_LINES))] : [])].join('\n');
}

/** These causes of a check that failed or could not tell, with the start of each fact, and then where to look. */
export function briefDiagnosis(check: CheckResult, causes: Cause[]): string {
  const lines = check.message.split('\n');
  const directions = lines.filter((line) => DIRECTIONS.test(line));
  if (!check.findings?.length || check.outcome === 'error') {
    return [clipped(lines.filter((line) => !DIRECTIONS.test(line)).join('\n'), MAX_ERROR_LINES), ...directions].join(
      '\n',
    );
  }
  const hidden = causes.length - MAX_CAUSES;
  const paragraphs = [
    ...causes.slice(0, MAX_CAUSES).map((cause) => causeText(check, cause)),
    ...(hidden > 0 ? [`The matrix has ${counted(hidden, 'more cause')} of this check.`] : []),
  ];
  return [paragraphs.join('\n\n'), ...directions].join('\n');
}
