import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';

const { path: cwd, at, read, write, resultsIn } = testFolder();

const [[, QUOTA], [, EXAMPLE]] = readFileSync('docs/writing-checks.md', 'utf8').matchAll(/```ts\n(.*?)```/gs);
const FAILING = `import { check, entryOf, fail } from 'seatrial';
const info = { title: 'A new volume belongs to 4242', why: 'It does not.', fix: 'Expect root.', needs: ['csi'] };
const owner = async ({ volumes, workloads }) => {
  const mounts = { data: await volumes.create() };
  return entryOf(await workloads.run({ mounts, steps: { list: { op: 'list', path: 'data' } } }), 'list').uid;
};
export default [
  check({ ...info, id: 'acme/by-finding' }, async ({ once }) => {
    const uid = await once(owner);
    if (uid !== 4242) fail({ key: 'owner', summary: \`It belongs to \${uid}.\` });
  }),
  check({ ...info, id: 'acme/by-expectation' }, async ({ once, expect }) => expect(await once(owner)).toBe(4242)),
];`;
const REBOOTS = `import { check, entryOf } from 'seatrial';
const info = { title: 'A node reboots', why: 'Nodes do.', fix: 'Boot it.', needs: ['csi'], disruptive: true };
const BEFORE = \`mkdir -p /mnt/memory && mount -t tmpfs memory /mnt/memory && touch /mnt/memory/file &&
  truncate -s 1M /var/lib/acme.img && losetup --find /var/lib/acme.img\`;
const AFTER = 'ls -A /mnt/memory; losetup --associated /var/lib/acme.img; ls /dev/loop63';
export default [
  check({ ...info, id: 'acme/reboot-of-a-worker' }, async ({ nodes, volumes, workloads, expect }) => {
    const node = nodes.first;
    await nodes.run(node, ['sh', '-ec', BEFORE]);
    await nodes.reboot(node);
    expect(await nodes.run(node, ['sh', '-ec', AFTER])).toBe('/dev/loop63\\n');
    const mounts = { data: await volumes.create() };
    entryOf(await workloads.run({ node, mounts, steps: { list: { op: 'list', path: 'data' } } }), 'list');
  }),
  check({ ...info, id: 'acme/reboot-of-the-control-plane' }, ({ nodes }) => nodes.reboot('control-plane')),
];`;

let packed;

// The archive is laid out as npm would, with its declared dependencies and no others, so that no registry is needed.
beforeAll(async () => {
  const { stdout } = await execa('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', cwd]);
  const [{ filename, files }] = JSON.parse(stdout);
  packed = files.map(({ path }) => path);
  mkdirSync(at('node_modules/seatrial'), { recursive: true });
  await execa('tar', ['-xzf', filename, '-C', 'node_modules/seatrial', '--strip-components=1'], { cwd });
  const { dependencies, bin } = JSON.parse(read('node_modules/seatrial/package.json'));
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    const link = at(`node_modules/${name}`);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve('node_modules', name), link);
  }
  write('package.json', { type: 'module', scripts: { seatrial: `node node_modules/seatrial/${bin.seatrial}` } });
  write('seatrial.yaml', 'suites: [./checks]');
  write('checks/example.ts', EXAMPLE);
  write('checks/quota.ts', QUOTA);
  write('checks/failing.js', FAILING);
  write('checks/reboots.js', REBOOTS);
});

test('the package holds every fixture, and the JSON Schema', async () => {
  const { stdout } = await execa('git', ['ls-files', 'fixtures', 'seatrial.schema.json'], { lines: true });
  expect(stdout.filter((path) => !packed.includes(path))).toEqual([]);
});

test("a user's compiler accepts the manual's checks, and refuses a wrong one", async () => {
  const intoOwn = "await volumes.create({ own: 'fast' }); await volumes.stored(data, 'a.txt')";
  write('wrong.ts', EXAMPLE.replace("['csi']", "['cis']").replace('await volumes.create()', intoOwn));
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node', '--pretty', 'false'];
  const tsc = resolve('node_modules/.bin/tsc');
  const files = ['checks/example.ts', 'checks/quota.ts', 'wrong.ts'];
  const { stdout } = await execa(tsc, [...flags, ...files], { cwd, reject: false, lines: true });
  expect(stdout.filter((line) => !line.startsWith(' '))).toEqual([
    expect.stringMatching(/^wrong\.ts.*"cis"/),
    expect.stringMatching(/^wrong\.ts.*'OwnVolume'/),
  ]);
});

describe('a run from the package', () => {
  const BUILT_IN = {
    'nomad-1.11': ['attach/data-survives-a-new-workload'],
    'kind-1.34': [
      'attach/data-survives-a-new-workload',
      'ownership/shared-volume-keeps-its-group',
      'node-auth/kubelet-has-its-own-identity',
      'cloud/load-balancer-with-shared-credentials',
    ],
  };
  let run;
  beforeAll(async () => {
    const only = ['acme', ...BUILT_IN['kind-1.34']].flatMap((id) => ['--only', id]);
    const args = ['run', 'seatrial', '--', 'run', 'nomad@1.11', 'kind@1.34', ...only];
    run = await execa('npm', args, { cwd, reject: false, stdio: 'inherit' });
  });

  test.each(Object.entries(BUILT_IN))("gives our verdicts and the user's on %s", (name, ids) => {
    const checks = Object.fromEntries(resultsIn(`results/${name}`).checks.map((one) => [one.id, one]));
    expect(checks).toMatchObject({
      ...Object.fromEntries(ids.map((id) => [id, { outcome: 'passed' }])),
      'acme/root-can-write': { outcome: 'passed', message: expect.stringContaining('Written on') },
      'acme/by-finding': { outcome: 'failed', message: expect.stringContaining('It belongs to 0.') },
      'acme/by-expectation': { outcome: 'failed', message: expect.stringContaining('4242') },
      'acme/reboot-of-a-worker': { outcome: 'passed' },
      'acme/reboot-of-the-control-plane': { outcome: 'skipped', message: expect.stringContaining('published port') },
    });
  });

  test("keeps the evidence that the manual's check attaches", () => {
    const used = read('results/kind-1.34/evidence/acme/quota-counts-objects/used.json');
    expect(Number(JSON.parse(used)['count/serviceaccounts'])).toBeGreaterThan(0);
    expect(read('results/kind-1.34/results.json')).toContain('The quota counts');
  });

  test("exits 1, with the user's checks in the matrix", () => {
    expect(run.exitCode).toBe(1);
    expect(read('results/matrix.md')).toContain('by-finding');
  });
});
