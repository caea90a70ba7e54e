import { failOn, Failure, NoVerdict, skip, unsupported, type Fixtures } from '../../harness/sdk/index.ts';

/**
 * Judges each of the user's classes or plugins by itself, so that one's trouble hides no other's. A finding's key names
 * it. The check passes when none fell short and one kept the promise: those that make none do not count.
 */
export async function onEachOwn({ ownStorage }: Fixtures, judge: (own: string) => Promise<string>): Promise<string> {
  const outcomes = await Promise.all(
    ownStorage.map((own) =>
      judge(own).then(
        (seen) => ({ own, seen, thrown: undefined }),
        (thrown: unknown) => ({ own, seen: thrown instanceof Error ? thrown.message : String(thrown), thrown }),
      ),
    ),
  );
  failOn(
    outcomes.flatMap(({ own, thrown }) =>
      (thrown instanceof Failure ? thrown.findings : []).map((finding) => ({
        ...finding,
        key: `${own}: ${finding.key}`,
        facts: { storage: own, ...finding.facts },
      })),
    ),
  );
  const text = outcomes.map(({ own, seen }) => `${own}: ${seen}`).join('\n');
  const kinds = outcomes.map(({ thrown }) =>
    thrown instanceof NoVerdict ? thrown.outcome : thrown ? 'error' : 'passed',
  );
  if (kinds.includes('error')) throw new Error(text);
  if (kinds.includes('skipped')) skip(text);
  return kinds.includes('passed') ? text : unsupported(text);
}
