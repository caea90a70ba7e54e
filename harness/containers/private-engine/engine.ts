import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cachePath, locked } from '../cache.ts';
import { cgroupDirectories, removeCgroups, thawCgroups } from '../cgroups.ts';
import type { EngineAddress } from '../client.ts';
import { attempt, lastLines } from '../../process/command.ts';
import { debianRoot, hasDebianRoot } from './debian.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import { architectureOf, engineInfo } from '../info.ts';
import { sendSignal } from '../../process/process-group.ts';
import { identify, isRunning } from '../../process/processes.ts';
import type { Progress } from '../../process/progress.ts';
import { removeNamed } from '../removal.ts';
import { recordedRuns, runDirectory, saveRun, type Run } from '../runs.ts';
import { notYet, notYetAfter, waitFor } from '../../process/waiting.ts';

type PrivateEngine = NonNullable<Run['privateEngine']>;

const namespaces = ['--net', '--mount', '--pid', '--ipc', '--uts', '--fork', '--kill-child'];

/** Why this machine cannot run the private engine, if it cannot. */
export async function privateEngineObstacle(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'it needs Linux';
  if (process.getuid?.() !== 0) return 'it needs root';
  const { failure } = await attempt('unshare', [...namespaces, 'true']);
  if (failure !== '') return `it needs to make namespaces (${lastLines(failure, 1)})`;
  if (!(await hasDebianRoot(architectureOf(process.arch))))
    return 'it needs apt with a Debian source, or `seatrial images --load`';
  return undefined;
}

/** A slot is a data directory that keeps its images between runs. It serves one engine at a time. */
async function takeSlot(run: Run, signal: AbortSignal | undefined): Promise<PrivateEngine> {
  const cgroups = cgroupDirectories(await readFile('/proc/self/cgroup', 'utf8'), run.name);
  return locked('slots', signal, async () => {
    const taken = new Set((await recordedRuns()).map((other) => other.privateEngine?.slot));
    let slot = 0;
    while (taken.has(slot)) slot++;
    // The path of a socket is limited to about 100 bytes, which the cache's may exceed.
    run.privateEngine = { slot, cgroups, socketDirectory: join(tmpdir(), run.name) };
    saveRun(run);
    return run.privateEngine;
  });
}

export async function startPrivateEngine(run: Run, progress: Progress, signal?: AbortSignal): Promise<EngineAddress> {
  const root = await debianRoot(architectureOf(process.arch), progress, signal);
  return progress.task('Start a private container engine', async () => {
    const engine = await takeSlot(run, signal);
    const work = runDirectory(run);
    const data = cachePath('engines', String(engine.slot));
    await mkdir(data, { recursive: true, mode: 0o700 });
    await mkdir(engine.socketDirectory, { mode: 0o700 });

    const logFile = join(work, 'engine.log');
    const log = openSync(logFile, 'w');
    const script = [fixturePath('images', 'engine', 'init.sh'), root, data, work, engine.socketDirectory, run.name];
    const child = spawn('unshare', [...namespaces, 'sh', ...script], {
      detached: true,
      stdio: ['ignore', log, log],
      env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
    });
    child.unref();
    closeSync(log);
    if (child.pid === undefined) await once(child, 'spawn');
    const keeper = identify(child.pid ?? 0);
    const address: EngineAddress = {
      host: `unix://${engine.socketDirectory}/docker.sock`,
      client: 'docker',
      // Debian's client serves where the machine has none.
      env: {
        PATH: `${process.env['PATH']}:${root}/usr/bin`,
        DOCKER_CONFIG: join(work, 'client'),
        DOCKER_TLS_VERIFY: '',
      },
    };
    // With no wait since its start, so that a SIGKILL can hardly come between.
    engine.keeper = keeper;
    run.address = address;
    saveRun(run);

    await waitFor(
      'the private engine to answer',
      async () => {
        if (isRunning(keeper)) return engineInfo(address.host).catch(notYetAfter);
        throw new Error(`The private engine did not start:\n${lastLines(await readFile(logFile, 'utf8'), 15)}`);
      },
      { limit: 'engineStart', signal, intervalMs: 50 },
    );
    // An engine that was killed leaves its containers in the slot.
    await removeNamed(address, 'seatrial-');
    return address;
  });
}

/** The end of the namespaces' first process ends all others, and the mounts and the network go with them. */
export async function stopPrivateEngine({ keeper, cgroups, socketDirectory }: PrivateEngine): Promise<void> {
  if (keeper !== undefined && isRunning(keeper)) {
    // The keeper exits after its child, which the kernel holds back until the namespace is empty.
    const child = Number(await readFile(`/proc/${keeper.pid}/task/${keeper.pid}/children`, 'utf8').catch(() => ''));
    sendSignal(child || keeper.pid, 'SIGKILL');
  }
  await waitFor(
    'the private engine to end',
    async () => {
      await thawCgroups(cgroups);
      if (keeper !== undefined && isRunning(keeper)) return notYet(`process ${keeper.pid} still runs`);
      const busy = await removeCgroups(cgroups);
      return busy.length === 0 || notYet(`${busy.join(', ')} still in use`);
    },
    { limit: 'engineStart', intervalMs: 50 },
  );
  await rm(socketDirectory, { recursive: true, force: true });
}
