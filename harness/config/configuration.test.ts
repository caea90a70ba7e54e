import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { parse } from 'yaml';
import { chooseTargets } from './choice.ts';
import { jsonSchema } from './json-schema.ts';
import { UsageError } from '../process/usage-error.ts';

const folder = testFolder({
  'config.yaml': 'token: x\n',
  'values.yaml': '',
  'addons/a.yaml': '{ apiVersion: v1, kind: Namespace, metadata: { name: a } }',
  'chart/Chart.yaml': '',
  'checks/a.ts': '',
  'node.tar': '\0',
  'acl.hcl': '\ufeffacl {}\n',
  'more.JSON': '{}',
  'kind/cluster.yaml':
    'kind: Cluster\nnodes: [{ extraMounts: [{ hostPath: ./data, containerPath: /d }] }, { role: worker }, { role: worker }]',
  'staging.yaml': 'contexts: [{ name: staging }, { name: 2024 }]\ncurrent-context: staging\n',
  'CSI_driver-1.2.3.tgz': '',
  'load.sh': '#!/bin/sh\n',
});
const { at: inFolder, write } = folder;

const load = (text, written = []) => chooseTargets(written, { config: write('seatrial.yaml', text) });
/** A file with one target, whose given lines start at line 3. */
const one = (...lines) => ['targets:', '  - name: a', ...lines.map((line) => `    ${line}`), ''].join('\n');
const kind = (...lines) => one('distribution: kind', ...lines);
const fitsSchema = new Ajv({ strictTypes: false }).compile(jsonSchema);

const WHOLE = `targets:
  - name: candidate
    distribution: k3s
    version: "1.34"
    image: example/k3s:rc1
    workers: 2
    args: { apiServer: [--v=2], controllerManager: [], kubelet: [], server: [--disable, traefik], agent: [] }
    files: { /etc/rancher/k3s/config.yaml: ./config.yaml }
    manifests: [./addons]
    cloudController: { chart: ./chart, values: ./values.yaml, namespace: kube-system }
    csi: { driver: hostpath }
  - name: staging
    kubeconfig: ./staging.yaml
    kubeletDirectory: /var/lib/k0s/kubelet
    storageClasses: [fast]
    disposable: true
    hooks: { loadImages: [./load.sh, --all], stopNode: [sh, stop.sh] }
    registry: localhost:5000/
csi: { driver: witness }
registry: mirror.example.com
imagePullSecrets: [pull]
suites: [./checks]
`;

test('every key reaches its target, with paths relative to the file', () => {
  expect(load(WHOLE)).toMatchObject({
    optional: false,
    suites: [inFolder('checks')],
    targets: [
      {
        name: 'candidate',
        rerun: ['candidate', '--config', inFolder('seatrial.yaml')],
        distribution: 'k3s',
        version: '1.34.12+k3s1',
        image: 'example/k3s:rc1',
        workers: 2,
        args: { apiServer: ['--v=2'], server: ['--disable', 'traefik'] },
        files: { '/etc/rancher/k3s/config.yaml': 'token: x\n' },
        manifests: [inFolder('addons')],
        cloudController: { chart: inFolder('chart'), values: [inFolder('values.yaml')], namespace: 'kube-system' },
        csiDriver: 'hostpath',
        registry: 'mirror.example.com',
        imagePullSecrets: ['pull'],
      },
      {
        name: 'staging',
        address: { platform: 'kubernetes', kubeconfigs: [inFolder('staging.yaml')], context: 'staging' },
        kubeletDirectory: '/var/lib/k0s/kubelet',
        ownStorage: ['fast'],
        disposable: true,
        hooks: { loadImages: [inFolder('load.sh'), '--all'], stopNode: ['sh', 'stop.sh'] },
        directory: folder.path,
        csiDriver: 'witness',
        registry: 'localhost:5000',
      },
    ],
  });
  expect(fitsSchema(parse(WHOLE))).toBe(true);
});

test.each([
  ['a byte-order mark', `\ufeff${WHOLE}`],
  ['CRLF', WHOLE.replaceAll('\n', '\r\n')],
  ['document markers', `---\n${WHOLE}...\n`],
  ['JSON', JSON.stringify(parse(WHOLE), null, '\t')],
])('a file with %s means the same', (_, text) => expect(load(text)).toEqual(load(WHOLE)));

test.each([
  [kind('version: 1.30'), { version: '1.30.13', written: 'kind@1.30' }],
  [one('distribution: Kind', 'version: v1.34'), { distribution: 'kind', version: '1.34.11' }],
  [one('distribution: k3s', 'version: 1.34.3+k3s1'), { version: '1.34.3+k3s1' }],
  [kind('version: 1.32', 'kubeletVersion: 1.30'), { kubeletVersion: { version: '1.30.13' } }],
  [kind('version: 1.31', 'upgradeFrom: { version: 1.30 }'), { upgradeFrom: { version: '1.30.13' } }],
  [kind('upgradeFrom: { image: node.tar }'), { upgradeFrom: { version: 'unknown', image: inFolder('node.tar') } }],
  [
    kind('images: [node.tar, example/driver:rc1, localhost:5000/driver]'),
    { images: [inFolder('node.tar'), 'example/driver:rc1', 'localhost:5000/driver:latest'] },
  ],
  [
    kind('charts: { chart: CSI_driver-1.2.3.tgz, values: values.yaml }'),
    { charts: [{ release: 'csi-driver', namespace: 'default', values: [inFolder('values.yaml')] }] },
  ],
  [one('distribution: nomad', 'jobs: acl.hcl'), { jobs: [inFolder('acl.hcl')] }],
  [kind('binaries: ./addons'), { version: 'unknown', binaries: inFolder('addons') }],
  [kind('version: 1.40', 'image: next:rc1'), { version: 'unknown', written: 'kind@1.40', image: 'next:rc1' }],
  [
    kind('kindConfig: { networking: { apiServerPort: 6443 } }'),
    { kindConfig: { networking: { apiServerPort: 6443 } } },
  ],
  [
    kind('kindConfig: kind/cluster.yaml'),
    { workers: 2, kindConfig: { nodes: [{ extraMounts: [{ hostPath: inFolder('kind/data') }] }, {}, {}] } },
  ],
  [
    one('distribution: nomad', 'csiPlugins: ceph', 'agentConfig: [acl.hcl, { ports: { http: 1 } }, more.JSON]'),
    {
      files: { '/etc/nomad.d/5000-acl.hcl': 'acl {}\n', '/etc/nomad.d/5002-more.json': '{}' },
      agentConfig: [{ ports: { http: 1 } }],
      ownStorage: ['ceph'],
    },
  ],
  [
    one('nomadAddress: https://nomad.test:4646/', 'namespace: ci', 'datacenters: dc2'),
    { address: { url: 'https://nomad.test:4646', namespace: 'ci', datacenters: ['dc2'] }, disposable: false },
  ],
])('reads %j', (text, target) => {
  expect(load(text).targets).toMatchObject([target]);
  expect(fitsSchema(parse(text))).toBe(true);
});

test('targets can share keys through an anchor', () => {
  const text =
    'targets:\n  - &a { name: a, distribution: kind, version: 1.30, workers: 2 }\n  - { <<: *a, name: 1.10 }';
  expect(load(text).targets[1]).toMatchObject({ name: '1.10', version: '1.30.13', workers: 2 });
});

test("a file that only another target needs does not stop this one's run", () => {
  const text = `${kind()}  - { name: b, kubeconfig: absent.yaml }`;
  expect(load(text, ['a']).targets).toHaveLength(1);
  expect(() => load(text)).toThrow(/:4: targets\[1\]\.kubeconfig: There is no file/);
});

test('a file without targets leaves the default ones, and gives them its settings', () => {
  expect(load('registry: localhost:5000')).toMatchObject({
    optional: true,
    targets: ['kind-1.37', 'k3s-1.37', 'nomad-2.1'].map((name) => ({ name, registry: 'localhost:5000' })),
  });
});

describe('a mistake names its file, line, key and fix', () => {
  function expectRefusal(text, message) {
    expect(() => load(text)).toThrow(UsageError);
    expect(() => load(text)).toThrow(inFolder('seatrial.yaml'));
    expect(() => load(text)).toThrow(message);
  }

  test.each([
    ['target: []', /:1: target: There is no such key\. Did you mean targets\?/],
    ['targets: []', /:1: targets: The list is empty/],
    ['targets: { a: 1 }', /:1: targets: This must be a list/],
    ['- kind', /:1: This must be a map/],
    ['targets:\n  - distribution: kind', /:2: targets\[0\]\.name: This key is missing/],
    ['targets:\n  - { name: ../x, distribution: kind }', /:2: targets\[0\]\.name: A name is also a folder/],
    ['csi: { driver: witnes }', /:1: csi\.driver: .*Did you mean witness\?/],
    ['registry: https://mirror.test', /:1: registry: .*No https/],
    ['registry: mirror', /:1: registry: Write a host with a dot or a port/],
    [one(), /:2: targets\[0\]: Add distribution/],
    [one('distribution: k8s'), /:3: targets\[0\]\.distribution: .*Did you mean k3s\?/],
    [kind('kubelet_version: 1.33'), /:4: targets\[0\]\.kubelet_version: .*Did you mean kubeletVersion\?/],
    [kind('upgradeFrom:', '  verison: 1.33'), /:5: targets\[0\]\.upgradeFrom\.verison: .*Did you mean version\?/],
    [kind('version: latest'), /:4: targets\[0\]\.version: This is not a version/],
    [kind('image:'), /:4: targets\[0\]\.image: This has no value/],
    [kind('image: a', 'binaries: addons'), /:5: targets\[0\]\.binaries: .*not both/],
    [kind('workers: two'), /:4: targets\[0\]\.workers: This must be a whole number, not "two"/],
    [kind('workers: "2"'), /:4: .*Remove the quotes/],
    [kind('workers: .inf'), /:4: targets\[0\]\.workers: This must be a whole number, not Infinity/],
    [kind('controlPlanes: 2'), /:4: targets\[0\]\.controlPlanes: There can be 1 or 3/],
    [kind('workers: -1'), /:4: targets\[0\]\.workers: There can be 0 to 20/],
    [kind('args:', '  kubelet:', '    - --a=1', '    - b=2'), /:7: targets\[0\]\.args\.kubelet\[1\]: .*--name=value/],
    [kind('args: { server: [--x] }'), /:4: targets\[0\]\.args\.server: This is for k3s or/],
    [kind('files: { etc/x: config.yaml }'), /:4: targets\[0\]\.files\.etc\/x: .*Start it with "\/"/],
    [kind('files: { /etc/../x: config.yaml }'), /:4: .*leave out "\.\."/],
    [kind('agentConfig: acl.hcl'), /:4: targets\[0\]\.agentConfig: .*use kindConfig/],
    [kind('hooks: { stopNode: [x] }'), /:4: targets\[0\]\.hooks: This is for an external cluster/],
    [kind('kubeconfig: staging.yaml'), /:3: targets\[0\]\.distribution: This is for a cluster that seatrial starts/],
    [one('distribution: nomad', 'storageClasses: [a]'), /:4: .*use csiPlugins/],
    [one('distribution: nomad', 'kubeletVersion: 1.9'), /:4: targets\[0\]\.kubeletVersion: This is for kind or k3s/],
    [one('kubeconfig: staging.yaml', 'upgradeFrom: 1.33'), /:4: targets\[0\]\.upgradeFrom: .*use hooks/],
    [one('kubeconfig: staging.yaml', 'disposable: yes'), /:4: .*true or false, not "yes"/],
    [one('kubeconfig: staging.yaml', 'nomadAddress: http://a'), /:4: targets\[0\]\.nomadAddress: This is for/],
    [one('nomadAddress: nomad.test:4646'), /:3: targets\[0\]\.nomadAddress: Write an address such as/],
  ])('which the JSON Schema sees too: %j', (text, message) => {
    expectRefusal(text, message);
    expect(fitsSchema(parse(text))).toBe(false);
  });

  const levels = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
  test.each([
    ['', /:1: The file is empty/],
    ['# nothing\n', /:1: The file is empty/],
    ['targets:\n\t- name: a', /:2: .*YAML is indented with spaces/],
    [`${kind()}---\n${kind()}`, /:4: A second YAML document/],
    [kind('version: "1.34'), /This is not valid YAML/],
    [kind('workers: 1', 'workers: 2'), /:5: workers: This key is also on line 4/],
    [`${kind()}  - { name: A, distribution: k3s }`, /:4: targets\[1\]\.name: The name A is taken, at .*:2/],
    [kind('version: 1.34.3+k3s1'), /:4: targets\[0\]\.version: Unknown version 1\.34\.3\+k3s1\. kind has 1\.29, 1\.30/],
    [kind('version: 1.34', 'kubeletVersion: 1.30'), /:5: .*1\.30 is more than 3 minors behind/],
    [kind('version: 1.32', 'kubeletVersion: 1.33'), /:5: .*1\.33 is ahead/],
    [kind('version: 1.34.1', 'kubeletVersion: 1.34.3'), /:5: .*1\.34\.3 is ahead/],
    [kind(`images: a/b@sha256:${'0'.repeat(64)}`), /:4: .*Name it by a tag/],
    [kind('charts: { chart: addons }'), /:4: .*has no Chart\.yaml/],
    [kind('charts: [{ chart: node.tar }, { chart: node.tar }]'), /:4: .*Another chart is the release node-tar/],
    [kind('jobs: acl.hcl'), /:4: .*or use manifests/],
    [kind('workers: 0', 'kubeletVersion: 1.33'), /:5: .*there are none/],
    [one('distribution: nomad', 'version: 1.9', 'upgradeFrom: 1.11'), /:5: .*1\.11 is ahead/],
    [kind('image: ./nod.tar'), /:4: targets\[0\]\.image: There is no file .*Did you mean node\.tar\?/],
    [kind('image: k3s:v1.34.2+k3s1'), /:4: .*A tag writes "\+" as "-"/],
    [kind('manifests:', '  - addons', '  - missing'), /:6: targets\[0\]\.manifests\[1\]: .*Paths are relative to/],
    [kind('manifests: config.yaml'), /:4: .*config\.yaml:1: A Kubernetes object has/],
    [kind('kindConfig: kind/cluster.yaml', 'workers: 1'), /:5: .*kindConfig lists more workers/],
    [kind('files: { /a: addons }'), /:4: .*addons is not a file/],
    [kind('files: { /a: node.tar }'), /:4: .*is not UTF-8 text/],
    [kind('cloudController: { chart: "oci://example.test/c" }'), /:4: .*chart: .*Download it first/],
    [kind('cloudController: { values: values.yaml }'), /:4: .*Name the chart too/],
    [kind('cloudController: { chart: chart, manifests: addons }'), /:4: .*not both/],
    [one('kubeconfig: config.yaml'), /:3: .*There is no context in/],
    [one('kubeconfig: staging.yaml', 'context: stagin'), /:4: targets\[0\]\.context: .*Did you mean staging\?/],
    [one('kubeconfig: staging.yaml', 'hooks: { exec: ./acl.hcl }'), /:4: .*hooks\.exec: .*chmod \+x/],
    [one('kubeconfig: staging.yaml', 'hooks: { exec: ssh jump }'), /:4: .*Write it as a list/],
    [one('kubeconfig: staging.yaml', 'hooks: { exec: [load.sh] }'), /:4: .*write \.\/load\.sh/],
    ['suites: [./check]', /:1: suites\[0\]: There is no folder .*Did you mean checks\?/],
    [kind('kindConfig: &a { b: *a }'), /:4: The alias \*a is inside its own anchor/],
    [kind('manifests: *.yaml'), /:4: .*No anchor .*quote it/],
    [['a0: &a0 [x]', ...levels].join('\n'), /:7: The aliases cannot be expanded/],
  ])('which only the loader sees: %j', expectRefusal);

  test.each([
    ['40 levels', `a: ${'['.repeat(40)}${']'.repeat(40)}`, /:1: .*limit of 32 levels/],
    ['10,000 levels', `a: ${'['.repeat(10_000)}${']'.repeat(10_000)}`, /:1: .*limit of 32 levels/],
    ['many aliases', `a: &a 1\nb: [${'*a,'.repeat(101)}]`, /:2: There are more than 100 aliases/],
    ['a long file', '#'.repeat(65 * 1024), /limit of 64 KiB/],
    ['UTF-16', Buffer.from(`\ufeff${WHOLE}`, 'utf16le'), /Save it as UTF-8/],
  ])('at a limit: %s', (_, text, message) => expectRefusal(text, message));
});

test('a file with any piece cut out loads, or is a UsageError', () => {
  const cut = (start, length) => {
    try {
      load(WHOLE.slice(0, start) + WHOLE.slice(start + length));
    } catch (error) {
      expect(error).toBeInstanceOf(UsageError);
    }
  };
  fc.assert(fc.property(fc.nat(WHOLE.length), fc.nat(40), cut), { seed: 1, numRuns: 300 });
});

test('the published JSON Schema is the current one', () => {
  expect(JSON.parse(readFileSync('seatrial.schema.json', 'utf8'))).toEqual(jsonSchema);
});

test("the manual's examples fit the JSON Schema", () => {
  const pages = readdirSync('docs', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.md'));
  const examples = pages
    .flatMap((page) => [...readFileSync(`docs/${page}`, 'utf8').matchAll(/```yaml\n(.*?)```/gs)])
    .filter(([, text]) => !/^ *(- )?(uses|apiVersion): /m.test(text));
  expect(examples).not.toEqual([]);
  expect(examples.filter(([, text]) => !fitsSchema(parse(text)))).toEqual([]);
});

describe('settings for clusters that are unlike ours', () => {
  test('are read as people write them, and fit the schema for editors', () => {
    const text = `timeouts: { scale: 1.5, volume: 10m, wait: 1h30m }\n${kind(
      'timeouts: { volume: 90s, refusal: 500ms }',
      'storageClasses: [plain, { name: large, size: 10Gi }]',
      'podDefaults: { labels: { team: 7, audited: true }, annotations: { a.test/b: c d }, resources: { limits: { cpu: 0.5 } } }',
      'nodeIdentities: { user: "system:agent" }',
    )}`;
    expect(load(text).targets[0]).toMatchObject({
      timeouts: { scale: 1.5, volume: 90_000, wait: 5_400_000, refusal: 500 },
      ownStorage: ['plain', 'large'],
      ownSizes: { large: '10Gi' },
      podDefaults: {
        labels: { team: '7', audited: 'true' },
        annotations: { 'a.test/b': 'c d' },
        resources: { limits: { cpu: '0.5' } },
      },
      nodeIdentities: [{ user: 'system:agent', groups: [] }],
    });
    expect(fitsSchema(parse(text))).toBe(true);
  });

  test.each([
    ['timeouts: { volume: 600 }', /timeouts\.volume: Write a time above zero with its unit/],
    ['timeouts: { volume: 0s }', /timeouts\.volume: Write a time above zero/],
    ['timeouts: { volumes: 1m }', /Did you mean volume\?/],
    ['timeouts: { scale: 0 }', /timeouts\.scale: Write a number from 0\.1 to 100/],
    ['timeouts: { scale: fast }', /timeouts\.scale: Write a number from 0\.1 to 100/],
    ['storageClasses: [{ name: a, size: 10GB }]', /size: Write a size such as 10Gi/],
    ['storageClasses: [{ name: a, size: 10 }]', /size: Write a size such as 10Gi/],
    ['podDefaults: { labels: { team: a b } }', /labels\.team: A label's value/],
    ['podDefaults: { resources: { limits: { memory: 64MB } } }', /memory: Write a quantity/],
  ])('%s is a mistake', (line, words) => {
    expect(() => load(kind(line))).toThrow(words);
  });
});
