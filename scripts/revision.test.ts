import { $ } from 'zx';
import { expect, test } from 'vitest';
import { revisionOf } from './revision.ts';
import { testFolder } from './test-folder.ts';

const { path: cwd, write } = testFolder();
const runAt = (startedAt) => [{ target: { name: 'kind-1.34' }, startedAt }];

async function commit(file, date) {
  write(file, date);
  const git = $({ cwd, quiet: true, env: { ...process.env, GIT_COMMITTER_DATE: date } });
  await git`git init && git add . && git -c user.name=test -c user.email=test@example.test commit -m change`;
  return (await git`git log -1 --format=%h`).valueOf();
}

test('runs are of the last commit that changed the product, if none is older and nothing has changed since', async () => {
  const revision = await commit('suites/one.check.ts', '2030-01-01T12:00:00+02:00');
  await commit('suites/one.test.ts', '2030-01-02T00:00:00Z');
  await commit('README.md', '2030-01-03T00:00:00Z');
  expect(await revisionOf(runAt('2030-01-01T10:00:01.000Z'), cwd)).toBe(revision);
  await expect(revisionOf(runAt('2030-01-01T09:59:59.000Z'), cwd)).rejects.toThrow(/began before .*: kind-1\.34/);

  write('suites/one.check.ts', 'changed');
  await expect(revisionOf(runAt('2030-01-04T00:00:00.000Z'), cwd)).rejects.toThrow('suites/one.check.ts');
});
