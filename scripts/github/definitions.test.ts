import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testFolder } from '../test-folder.ts';
import { defaultTargets, releases } from '../../harness/config/catalogue.ts';
import { chooseTargets } from '../../harness/config/choice.ts';
import { readAction, readWorkflow } from './definitions.ts';
import { actionInputs, parseInputs, runArguments } from './inputs.ts';

const action = readAction('action.yml');
const workflows = Object.fromEntries(
  readdirSync('.github/workflows').map((name) => [name, readWorkflow(`.github/workflows/${name}`)]),
);
const jobs = Object.values(workflows).flatMap((workflow) => Object.entries(workflow.jobs));
const steps = [...action.runs.steps, ...jobs.flatMap(([, job]) => job.steps)];

test('no expression is pasted into a script', () => {
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
});

test("others' actions are pinned to a commit, and no checkout keeps its token", () => {
  const foreign = steps.filter(({ uses }) => uses && !uses.startsWith('./'));
  expect(foreign.filter(({ uses }) => !/@[0-9a-f]{40}$/.test(uses))).toEqual([]);
  const checkouts = foreign.filter(({ uses }) => uses.startsWith('actions/checkout@'));
  expect(new Set(checkouts.map((step) => step.with?.['persist-credentials']))).toEqual(new Set([false]));
});

test('only the jobs that propose and publish may write', () => {
  for (const { permissions } of Object.values(workflows)) expect(permissions).toEqual({ contents: 'read' });
  expect(jobs.flatMap(([name, { permissions }]) => (permissions ? [[name, permissions]] : []))).toEqual([
    ['propose', { contents: 'write', 'pull-requests': 'write' }],
    ['attach', { contents: 'write' }],
    ['images', { contents: 'read', packages: 'write' }],
  ]);
});

test('every input of the action is read and documented', () => {
  const names = Object.keys(action.inputs);
  expect(names).toEqual(Object.keys(actionInputs.shape));
  const page = readFileSync('docs/reference/github-actions.md', 'utf8');
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test('every flag that the action passes is a flag of run', async () => {
  const all = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, 'true']));
  const flags = runArguments(parseInputs(actionInputs, JSON.stringify(all))).slice(0, -2);
  const { stdout } = await testFolder().seatrial(['run', '--help']);
  expect(flags.filter((flag) => !stdout.includes(flag.replace('=true', ' <')))).toEqual([]);
});

test('the reusable workflow hands on every input that it shares with the action', () => {
  const { on, jobs: own } = workflows['conformance.yml'];
  const shared = Object.keys(on.workflow_call.inputs).filter((name) => name in action.inputs && name !== 'targets');
  expect(own.check.steps.at(-1).with).toMatchObject(
    Object.fromEntries(shared.map((name) => [name, `\${{ inputs.${name} }}`])),
  );
});

test('a release runs the whole catalogue, and proves on the newest of each distribution', () => {
  const { matrix, prove } = workflows['release.yml'].jobs;
  const names = (written: string[]) => chooseTargets(written, matrix.with).targets.map(({ name }) => name);
  expect(names(matrix.with.targets.split(' '))).toEqual([
    ...releases.map(({ distribution, minor }) => `${distribution}-${minor}`),
    ...names([]),
  ]);
  expect(prove.strategy.matrix.target).toEqual(defaultTargets().map(({ written }) => written));
});
