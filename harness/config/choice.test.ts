import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { resolveTarget } from './catalogue.ts';
import { chooseTargets } from './choice.ts';
import { isStock } from './target.ts';
import { UsageError } from '../process/usage-error.ts';

const { path: folder, at: inFolder } = testFolder({
  'chart/Chart.yaml': '',
  'node.tar': '',
  one: 'contexts: [{ name: first }]\ncurrent-context: first\n',
  two: 'contexts: [{ name: second }]\ncurrent-context: second\n',
  '.kube/config': 'contexts: [{ name: home }]\n',
  broken: 'users:\n  - token: SECRET: x\n',
  'ci/seatrial.yaml': `targets:
      - { name: rc, distribution: kind, binaries: absent, cloudController: { chart: absent, modes: [shared] } }
      - { name: lab, kubeconfig: ../one, disposable: true }`,
});
const start = process.cwd();
beforeAll(() => process.chdir(folder));
afterEach(() => vi.unstubAllEnvs());
afterAll(() => process.chdir(start));

const config = 'ci/seatrial.yaml';
const rerun = `rc --config ${config} --image node.tar --chart chart --values one --values two --chart-namespace ccm`;
const only = (written, flags) => {
  const { targets } = chooseTargets(written, flags);
  expect(targets).toHaveLength(1);
  return targets[0];
};

test('a stock release is what the catalogue says', () => {
  expect(only(['kind@1.31'], {})).toEqual({ ...resolveTarget('kind@1.31'), ownSizes: {}, timeouts: {} });
  expect(isStock(only(['nomad'], {}))).toBe(true);
});

test('the environment alone selects no external cluster', () => {
  vi.stubEnv('KUBECONFIG', 'one');
  vi.stubEnv('NOMAD_ADDR', 'http://127.0.0.1:1');
  expect(chooseTargets([], {}).targets.map(({ distribution }) => distribution)).toEqual(['kind', 'k3s', 'nomad']);
});

test.each([
  [['kind'], { image: 'node.tar' }, { name: 'kind-own', version: 'unknown', image: inFolder('node.tar') }],
  [['k3s@1.40'], { image: 'k3s:next' }, { name: 'k3s-1.40', rerun: ['k3s@1.40', '--image', 'k3s:next'] }],
  [['kind@1.31'], { upgradeFrom: '1.30' }, { name: 'kind-1.30-to-1.31', upgradeFrom: { version: '1.30.13' } }],
  [['kind'], { kubeletVersion: 'v1.31' }, { name: 'kind-1.34-kubelet-1.31', kubeletVersion: { version: '1.31.14' } }],
  [
    [],
    { kubeconfig: 'one:two' },
    {
      name: 'first',
      address: { kubeconfigs: [inFolder('one'), inFolder('two')], context: 'first' },
      rerun: ['--kubeconfig', 'one:two', '--context', 'first'],
    },
  ],
  [
    [],
    { nomadAddress: 'http://nomad.test:4646', disposable: true },
    {
      name: 'nomad-nomad.test',
      disposable: true,
      rerun: ['--nomad-address', 'http://nomad.test:4646', '--disposable'],
    },
  ],
  [[], { config, kubeconfig: 'two' }, { name: 'second', disposable: false }],
  [
    ['rc'],
    { config, image: 'node.tar', chart: 'chart', values: ['one', 'two'], chartNamespace: 'ccm' },
    {
      image: inFolder('node.tar'),
      cloudController: { chart: inFolder('chart'), values: [inFolder('one'), inFolder('two')], modes: ['shared'] },
      rerun: rerun.split(' '),
    },
  ],
  [
    ['rc'],
    { config, binaries: 'chart', manifests: ['one'] },
    { binaries: inFolder('chart'), cloudController: { chart: undefined, manifests: [inFolder('one')] } },
  ],
])('%j with %j', (written, flags, target) => expect(only(written, flags)).toMatchObject(target));

test('--context alone looks where kubectl does', () => {
  vi.stubEnv('KUBECONFIG', 'absent:one::two');
  expect(only([], { context: 'second' }).address.kubeconfigs).toEqual([inFolder('one'), inFolder('two')]);
  vi.stubEnv('KUBECONFIG', '');
  vi.stubEnv('HOME', folder);
  expect(only([], { context: 'home' }).address.kubeconfigs).toEqual([inFolder('.kube/config')]);
});

test('a chart goes to the targets that can have a cloud controller', () => {
  const { targets } = chooseTargets(['kind', 'nomad'], { chart: 'chart' });
  expect(targets.map(({ cloudController }) => cloudController?.chart)).toEqual([inFolder('chart'), undefined]);
});

test.each([
  [[], { config: 'ci/seatrial.yml' }, /^--config: There is no file .*Did you mean seatrial\.yaml\?/],
  [[], { config: '' }, /^--config: This is empty/],
  [['labs'], { config }, /Did you mean lab\?/],
  [[], { image: 'a' }, /^--image: This describes one target/],
  [['kind'], { image: '' }, /^--image: This is empty/],
  [['kind'], { image: 'absent.tar' }, /^--image: There is no file/],
  [['kind'], { image: 'a', binaries: 'chart' }, /^--binaries: .*not both/],
  [['kind'], { kubeconfig: 'one' }, /^--kubeconfig: This is for an external cluster/],
  [['kind'], { disposable: true }, /^--disposable: This is for an external cluster/],
  [['kind'], { values: ['one'] }, /^--values: .*Name the chart too/],
  [['kind'], { chartNamespace: 'ccm' }, /^--chart-namespace: .*chart or manifests/],
  [['kind'], { chart: 'chart', values: ['absent'] }, /^--values: There is no file/],
  [['kind'], { chart: 'chart', manifests: ['one'] }, /^--manifests: .*not both/],
  [['kind'], { chart: 'chart', chartNamespace: 'A B' }, /^--chart-namespace: A namespace has only/],
  [['nomad'], { chart: 'chart' }, /^--chart: This is for Kubernetes/],
  [['lab'], { config, kubeconfig: 'two' }, /^--kubeconfig: .*lab.*another cluster/],
  [[], { kubeconfig: 'one', image: 'a' }, /^--image: This is for a cluster that seatrial starts/],
  [[], { kubeconfig: 'one', upgradeFrom: '1.33' }, /^--upgrade-from: This is for a cluster that seatrial starts/],
  [[], { kubeconfig: 'absent:two' }, /^--kubeconfig: There is no file/],
  [[], { kubeconfig: '.kube/config' }, /^--kubeconfig: .*no current context.*home/],
  [[], { kubeconfig: 'one', context: 'prod' }, /^--context: .*no context "prod".*first/],
  [[], { kubeconfig: 'broken' }, /^(?!.*SECRET).*broken:2: /],
  [[], { nomadAddress: 'http://me:SECRET@nomad.test' }, /^(?!.*SECRET)--nomad-address: .*NOMAD_TOKEN/],
  [[], { nomadAddress: 'http://nomad.test:99999' }, /^--nomad-address: This is not a URL/],
])('refuses %j with %j', (written, flags, message) => {
  expect(() => chooseTargets(written, flags)).toThrow(UsageError);
  expect(() => chooseTargets(written, flags)).toThrow(message);
});
