import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { testFolder } from '../test-folder.ts';
import { check, run } from '../../harness/report/samples/runs.ts';
import { writeResults } from '../../harness/report/store.ts';
import { execaNode } from 'execa';
import { jobsFor } from './fan-out.ts';
import { WorkflowSimulator } from './workflow-simulator.ts';

let folder: string;
let runner: WorkflowSimulator;
beforeEach(() => {
  folder = testFolder().path;
  runner = new WorkflowSimulator(folder);
});

const errors = () => runner.log.match(/^::error .*/gm);

test('shell text in an input stays text, and the refusal is an annotation', async () => {
  const result = await runner.action({ targets: 'nomad', baseline: `"'; $(touch made) \`touch made\`` });
  expect(result).toMatchObject({ ok: false, outputs: { verdict: 'could not tell', 'exit-code': '2' } });
  expect(errors()).toEqual([expect.stringContaining(`"'; $(touch made) \`touch made\`: cannot be read`)]);
  expect(runner.log).toMatch(/^::stop-commands::(.+)\nseatrial: .*\n\n::\1::$/m);
  expect(existsSync(join(runner.repository, 'made'))).toBe(false);
  expect(runner.caches.size).toBe(0);
});

test('a misspelt input runs nothing', async () => {
  expect((await runner.action({ imgae: 'candidate' })).ok).toBe(false);
  expect(runner.log).toBe('::error title=seatrial::There is no input imgae.\n');
});

test('each target of the configuration gets a job, and one that left no results is missing', async () => {
  mkdirSync(join(runner.artifacts, 'candidate'));
  writeFileSync(join(runner.artifacts, 'candidate', 'accepted.json'), '{ "format": 2 }');
  writeFileSync(join(runner.repository, 'seatrial.yaml'), 'targets: [{ name: mine, distribution: nomad }]');
  const inputs = { 'build-artifact': 'candidate', baseline: 'build/accepted.json' };
  expect(await runner.workflow(inputs)).toMatchObject({ ok: false, outputs: { verdict: 'could not tell' } });
  expect(errors()).toEqual([
    expect.stringContaining('build/accepted.json: cannot be read as a seatrial baseline file: its format 2'),
    expect.stringContaining('title=mine%3A missing::'),
  ]);
  expect(runner.summary).toContain('? missing');
});

test('a plan that fails also fails the merge, which is the job that callers require', async () => {
  expect((await runner.workflow({ targets: 'kind@latest' })).ok).toBe(false);
  expect(errors()).toEqual([expect.stringContaining('Unknown version'), expect.stringContaining('the plan failed')]);
});

test('the merge keeps runners apart, and outlives a broken artifact', async () => {
  const jobs = jobsFor(['kind@1.34'], ['a', 'b', 'c', 'd'], 'x');
  const [first, second, third] = jobs.map(({ artifact }) => join(folder, artifact));
  await writeResults(first, run('kind@1.34.3', [check('a/x', 'passed')], { architecture: 'amd64' }));
  await writeResults(second, run('kind@1.34.3', [check('a/x', 'passed')], { architecture: 'arm64' }));
  mkdirSync(third);
  writeFileSync(join(third, 'results.json'), '{ "format": 1,');
  const { exitCode } = await execaNode('dist/scripts/github/main.js', ['merge', folder, folder], {
    env: {
      SEATRIAL_JOBS: JSON.stringify(jobs),
      GITHUB_OUTPUT: join(folder, 'o'),
      GITHUB_STEP_SUMMARY: join(folder, 's'),
    },
    reject: false,
  });
  expect(exitCode).toBe(3);
  expect(JSON.parse(readFileSync(join(folder, 'matrix.json'), 'utf8')).targets).toMatchObject([
    { label: 'kind-1.34 (amd64)', verdict: 'conforming' },
    { label: 'kind-1.34 (arm64)', verdict: 'conforming' },
    { label: 'kind@1.34 on c', verdict: 'missing', note: expect.stringContaining('cut short') },
    { label: 'kind@1.34 on d', verdict: 'missing' },
  ]);
});
