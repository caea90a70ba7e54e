import { type Cause, causesOf } from './causes.ts';
import { firstObjectName } from './fix-yaml.ts';
import type { Results } from './results.ts';
import { redact, REDACTED } from './secrets.ts';
import { FIXES } from './target-folder.ts';
import { oneLine, wrapped } from './text.ts';

const COMMENT_WIDTH = 78;
const MAX_NAME_LENGTH = 100;

/** A cause's YAML, below a comment that says what it is for. Several such texts in a row are valid YAML too. */
export function fixDocument({ summary, fix = '', yaml = '' }: Pick<Cause, 'summary' | 'fix' | 'yaml'>): string {
  const safe = redact(yaml);
  const remarks = [summary, fix, safe.includes(REDACTED) ? `First fill in each ${REDACTED}.` : ''];
  const comments = remarks.flatMap((remark) => wrapped(oneLine(redact(remark), 1000), COMMENT_WIDTH));
  return ['---', ...comments.map((line) => `# ${line}`), safe].join('\n');
}

/** The path in the target's folder for each cause whose fix `kubectl apply` takes. A file is named after its first object. */
export function fixPaths(causes: Cause[]): Map<Cause, string> {
  const paths = new Map<Cause, string>();
  for (const cause of causes) {
    const object = cause.yaml && firstObjectName(cause.yaml);
    if (!object) continue;
    const words = object.toLowerCase().match(/[a-z\d]+/g) ?? ['fix'];
    const name = words.join('-').slice(0, MAX_NAME_LENGTH);
    const isTaken = [...paths.values()].includes(`${FIXES}/${name}.yaml`);
    paths.set(cause, `${FIXES}/${name}${isTaken ? `.${paths.size + 1}` : ''}.yaml`);
  }
  return paths;
}

/** The content of each fix file, by its path in the target's folder. */
export function fixFilesOf(results: Results): Map<string, string> {
  return new Map([...fixPaths(causesOf(results))].map(([cause, path]) => [path, `${fixDocument(cause)}\n`]));
}

/** Lists the files that are stored beside these results, so that no report of older results points to one. */
export function withFixFiles(results: Results): Results {
  const fixes = [...fixFilesOf(results).keys()];
  return { ...results, fixes: fixes.length > 0 ? fixes : undefined };
}
