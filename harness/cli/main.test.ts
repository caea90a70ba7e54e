import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';

const project = {
  'project/seatrial.yaml':
    'targets: [{ name: rc, distribution: nomad }, { name: lab, nomadAddress: "http://127.0.0.1:1" }]\nsuites: checks',
  'project/checks/mine.ts': `import { check } from 'seatrial';
   export default check({ id: 'mine/holds', title: 'It holds', why: 'Reasons.', fix: 'Mend it.', needs: [] }, async () => '');`,
};
const folder = testFolder({ 'a-file': '', ...project });
const { at, resultsIn, withoutEngine: env } = folder;
const own = ['--config', 'project/seatrial.yaml'];
const seatrial = (...args) => folder.seatrial(args, { env });

test('the checks with fixed ids are listed', async () => {
  const ids = JSON.parse((await seatrial('list', 'checks', '--json')).stdout).map(({ id }) => id);
  expect(ids).toEqual(
    expect.arrayContaining([
      'attach/attachment-is-created',
      'attach/controller-creates-the-attachment',
      'attach/data-survives-a-new-workload',
      'ownership/non-root-workload-can-write',
      'ownership/shared-volume-keeps-its-group',
      'ownership/single-pod-volume-gets-the-group',
      'node-auth/kubelet-has-its-own-identity',
      'node-auth/nodes-cannot-create-attachments',
      'node-auth/nodes-cannot-read-unrelated-secrets',
      'cloud/load-balancer-with-shared-credentials',
      'cloud/load-balancer-with-controller-credentials',
    ]),
  );
});

test.each([
  ['faults', 'attach-as-node'],
  ['targets', 'kind@1.34'],
])('list %s has %s', async (what, id) => {
  expect(JSON.parse((await seatrial('list', what, '--json')).stdout)).toContainEqual(expect.objectContaining({ id }));
  expect((await seatrial('list', what)).stdout).toContain(id);
});

test('--version prints that of the package', async () => {
  expect((await seatrial('--version')).stdout).toBe(JSON.parse(readFileSync('package.json', 'utf8')).version);
});

test('explain links a check and its fault', async () => {
  expect((await seatrial('explain', 'attach/attachment-is-created')).stdout).toMatch(/proven by attach-as-node/);
  expect((await seatrial('explain', 'attach-as-node')).stdout).toContain('attach/attachment-is-created');
});

test.each([
  [['launch'], /unknown command/],
  [['\x1b[31m##[error]'], /unknown command '## \[error]'/],
  [['run', '--token=s3cr3t'], /unknown option '--token=\[redacted]'/],
  [['run', '--fast'], /unknown option/],
  [['run', 'minikube'], /Unknown target "minikube"/],
  [['run', 'kind', 'kind@1.37'], /named twice/],
  [['run', '--only', 'atach/*'], /--only "atach\/\*" matches no check/],
  [['run', '--require', ''], /--require "" matches no check/],
  [['run', '--label', ' '], /one line of 1 to 60 characters/],
  [['run', '--label', 'two\nlines'], /one line of 1 to 60 characters/],
  [['run', '--jobs', '0'], /from 1 to 99/],
  [['run', 'kind', '--fault', 'gremlins'], /no fault "gremlins"/],
  [['run', 'nomad', '--fault', 'attach-as-node'], /not on nomad-2\.1/],
  [['run', 'kind', '--control', 'gremlins'], /no control "gremlins"/],
  [['prove', 'gremlins'], /no fault or control "gremlins"/],
  [['prove', 'pod-policies', '--target', 'nomad'], /The control pod-policies .* not on nomad-2\.1/],
  [['run', 'kind', '--baseline', 'absent.json'], /absent\.json/],
  [['run', 'kind', '--out', 'a-file'], /a-file/],
  [['prove', 'attach-as-node', '--only', 'cloud'], /None of the checks/],
  [['run', '--only', 'atach'], /Did you mean attach\?/],
  [['run', 'kind', '--fault', 'attach-as-nod'], /Did you mean attach-as-node\?/],
  [['run', '--kubeconfg', 'x'], /Did you mean --kubeconfig\?/],
  [['run', 'kind', '--image', 'absent.tar'], /--image: There is no file/],
  [['run', 'nomad', '--binaries', 'a-file'], /a-file/],
  [['run', '--config', 'a-file'], /a-file:1: The file is empty/],
  [['run', 'lab', ...own, '--fault', 'attach-as-node'], /--fault needs a cluster that seatrial starts/],
  [['run', 'lab', ...own, '--keep'], /--keep is for clusters that seatrial starts/],
  [['up', 'lab', ...own], /`up` needs a cluster that seatrial starts/],
  [['prove', '--target', 'lab', ...own], /`prove` needs a cluster that seatrial starts/],
  [['list', 'things'], /checks, faults, controls, targets/],
  [['explain', 'shared-volume'], /ownership\/shared-volume-keeps-its-group/],
])('%j exits 2, names the mistake and starts nothing', async (args, message) => {
  const { exitCode, stderr } = await seatrial(...args);
  expect(stderr).toMatch(message);
  expect(exitCode).toBe(2);
  expect(existsSync(at('results'))).toBe(false);
});

test('an engine that does not answer is an error in every selected check, and exit 3', async () => {
  const { exitCode, stdout } = await seatrial('run', 'kind@1.34', '--only', 'attach/driver-registers', '--out', 'dead');
  expect(stdout).toContain('absent.sock');
  expect(exitCode).toBe(3);
  expect(resultsIn('dead/kind-1.34').checks.filter(({ leftOut }) => !leftOut)).toMatchObject([
    { id: 'attach/driver-registers', outcome: 'error' },
  ]);
});

test("the working folder's seatrial.yaml is found, and its targets and checks are known", async () => {
  const inProject = (...args) => folder.seatrial(args, { cwd: at('project'), env });
  expect((await inProject('list', 'targets')).stdout).toMatch(/^rc +nomad .*\nlab +an external cluster /);
  expect((await inProject('list')).stdout).toMatch(/^mine\/holds +It holds$/m);
  expect((await inProject('explain', 'mine/holds')).stdout).toContain('Mend it.');
  expect((await inProject('run', 'rc', '--only', 'mine', '--require', 'mine/holds')).exitCode).toBe(3);
  expect(resultsIn('project/results/rc').checks.filter(({ leftOut }) => !leftOut)).toMatchObject([
    { id: 'mine/holds', outcome: 'error', message: expect.stringContaining('absent.sock') },
  ]);
});

test('a run in which no check fits the target is no pass', async () => {
  expect((await seatrial('run', 'nomad', '--only', 'cloud', '--out', 'none')).exitCode).toBe(3);
});
