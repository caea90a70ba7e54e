// Runs the packed package as an ordinary user in a virtual machine, on each engine: `npm run test:hosts -- [HOST…]`.
// With --target, only that one. With --shell, it prints how to log in, and waits for Ctrl-C.
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { $, fs, path, which } from 'zx';
import { withScratch } from '../../harness/containers/cache.ts';
import { readResults } from '../../harness/report/search.ts';
import { packageDisk, systemDisk, USER } from './disk.ts';
import { checks, hosts, type Host } from './hosts.ts';
import { boot, type Machine } from './machine.ts';

const OUT = 'results/hosts';
const TOOLS = {
  mmdebstrap: 'mmdebstrap',
  'qemu-system-x86_64': 'qemu-system-x86',
  mke2fs: 'e2fsprogs',
  ssh: 'openssh-client',
};
const ENTER = 'export PATH=/mnt/bin:/mnt/project/node_modules/.bin:$PATH SEATRIAL_CACHE=/mnt/cache SEATRIAL_OFFLINE=1';

const options = { target: { type: 'string', multiple: true }, shell: { type: 'boolean' } } as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const names = positionals.length > 0 ? positionals : Object.keys(hosts);
const targets = values.target ?? Object.keys(checks);

const lacking = Object.entries(TOOLS).filter(([program]) => !which.sync(program, { nothrow: true }));
const mistakes = [
  ...names
    .filter((name) => !(name in hosts))
    .map((name) => `There is no host ${name}. There are ${Object.keys(hosts).join(', ')}.`),
  ...targets
    .filter((one) => !(one in checks))
    .map((one) => `There is no target ${one}. There are ${Object.keys(checks).join(', ')}.`),
  ...(lacking.length > 0 ? [`Install these: apt-get install ${lacking.map(([, name]) => name).join(' ')}`] : []),
  ...(process.getuid?.() === 0 && process.arch === 'x64' ? [] : ['Making the virtual machine takes root, on amd64.']),
];
if (mistakes.length > 0) {
  console.error(mistakes.join('\n'));
  process.exit(2);
}

/** All that a run could leave. */
async function traces(machine: Machine, { env, client }: Host): Promise<string[]> {
  const lists = [
    `${client} ps --all --format '{{.Names}}'`,
    `${client} volume ls --quiet`,
    `${client} network ls --format '{{.Name}}'`,
  ];
  const script = [
    'set -e',
    ...lists.map((list) => `${env} ${list}`),
    '/sbin/losetup --all',
    'find /mnt/cache/*/ /tmp -maxdepth 1 -name "seatrial-*"',
  ];
  const listed = await machine.run(USER, script.join('\n'));
  if (!listed.ok) throw new Error(`The engine's objects could not be listed: ${listed.stderr}`);
  return listed.lines();
}

/** Returns what is wrong. */
async function tryTarget(machine: Machine, name: string, host: Host, target: string): Promise<string[]> {
  const before = await traces(machine, host);
  const ids = checks[target] ?? [];
  const command = `seatrial run ${target} --timeout-scale 5 --out results ${ids.map((id) => `--only ${id}`).join(' ')}`;
  const { exitCode } = await machine.run(USER, `${ENTER}\nrm -rf results\n${command} </dev/null`).verbose();
  const out = path.join(OUT, name, target);
  await fs.emptyDir(out);
  await $`ssh ${machine.ssh} ${USER}@127.0.0.1 tar --create --directory results .`.pipe(
    $`tar --extract --no-same-owner --directory ${out}`,
  );
  const [results] = await readResults([out]);
  const left = (await traces(machine, host))
    .filter((trace) => !before.includes(trace))
    .map((trace) => `${trace} was left.`);
  if (host.needRoot?.distributions.some((distribution) => target.startsWith(distribution))) {
    return [
      ...(results?.notRun?.includes('rootless') ? [] : ['It should be NOT RUN, because the engine is rootless.']),
      ...left,
    ];
  }
  const unexpected = ids.flatMap((id) => {
    const { outcome = 'missing', message = '' } = results?.checks.find((check) => check.id === id) ?? {};
    const isExpected = host.needRoot?.checks.includes(id)
      ? outcome === 'skipped' && message.includes('rootless')
      : outcome === 'passed';
    return isExpected ? [] : [`${id} is ${outcome}.`];
  });
  return [...unexpected, ...(exitCode === 0 ? [] : [`The exit code is ${exitCode}.`]), ...left];
}

const lines: string[] = [];
const system = await systemDisk();
await withScratch('hosts-package', undefined, async (scratch) => {
  const disk = await packageDisk(scratch, targets);
  await fs.mkdirp(OUT);
  for (const [name, host] of Object.entries(hosts).filter(([each]) => names.includes(each))) {
    // Each host gets a boot of its own, so that none meets another's engine or packet filter.
    await using machine = await boot(system, disk, path.join(OUT, `${name}-console.log`));
    const started = await machine.run('root', `set -e\nchown ${USER} /mnt/cache /mnt/cache/*\n${host.start}`);
    if (!started.ok) throw new Error(`${name} did not start: ${started.stderr}`);
    await machine.run(USER, `${ENTER}\nseatrial doctor`).verbose();
    if (values.shell) {
      console.log(`ssh ${machine.ssh.join(' ')} ${USER}@127.0.0.1\n${ENTER}`);
      await once(process, 'SIGINT');
    }
    for (const target of values.shell ? [] : targets) {
      const start = performance.now();
      const wrong = await tryTarget(machine, name, host, target);
      const minutes = ((performance.now() - start) / 60_000).toFixed(0);
      lines.push(
        `${wrong.length === 0 ? 'passed' : 'FAILED'} ${target} on ${name}, ${minutes} min`,
        ...wrong.map((one) => `  ${one}`),
      );
      if (wrong.length > 0) process.exitCode = 1;
    }
  }
});
console.log(lines.join('\n'));
