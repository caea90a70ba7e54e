// Runs the virtual machine in QEMU's software emulation, with no way out.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { $, path, retry, type ProcessPromise } from 'zx';

/** Emulation is some twenty times slower than the machine, and kind's own time limits are fixed. */
const CLOCK_SLOWER_BY = 4;

export interface Machine extends AsyncDisposable {
  /** The arguments with which ssh reaches it, but for `USER@127.0.0.1`. */
  ssh: string[];
  /** Runs shell text there. It does not throw at an exit code. */
  run(user: string, script: string): ProcessPromise;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  return typeof address === 'object' && address ? address.port : 0;
}

/** The guest counts the host's own cycles. Told that they come faster than they do, it runs every timer slower. */
async function slowClock(): Promise<string> {
  const megahertz = Number(/^cpu MHz\s*: (\S+)/m.exec(await readFile('/proc/cpuinfo', 'utf8'))?.[1]);
  return `tsc_early_khz=${Math.round(megahertz * 1000 * CLOCK_SLOWER_BY)} tsc=reliable clocksource=tsc no_timer_check`;
}

export async function boot(system: string, packageDisk: string, consoleLog: string): Promise<Machine> {
  const port = await freePort();
  const drive = (file: string): string[] => [
    '-drive',
    `file=${file.replaceAll(',', ',,')},format=raw,if=virtio,cache=unsafe,discard=unmap`,
  ];
  const qemu = $({ nothrow: true })`qemu-system-x86_64 ${[
    ['-accel', 'tcg,thread=multi', '-cpu', 'max,la57=off', '-smp', '2', '-m', '7G'],
    ['-nodefaults', '-display', 'none', '-serial', `file:${consoleLog}`, '-no-reboot', '-device', 'virtio-rng-pci'],
    ['-kernel', path.join(system, 'vmlinuz'), '-initrd', path.join(system, 'initrd.img')],
    ['-append', `root=/dev/vda rw console=ttyS0 ${await slowClock()}`],
    drive(path.join(system, 'disk')),
    drive(packageDisk),
    ['-netdev', `user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:${port}-:22`, '-device', 'virtio-net-pci,netdev=net'],
  ].flat()}`;
  const options = [
    'StrictHostKeyChecking=no',
    'UserKnownHostsFile=/dev/null',
    'BatchMode=yes',
    'LogLevel=ERROR',
    'ConnectTimeout=60',
  ];
  const ssh = [
    '-F',
    'none',
    '-p',
    String(port),
    '-i',
    path.join(system, 'key'),
    ...options.map((option) => `-o${option}`),
  ];
  const run: Machine['run'] = (user, script) => $({ nothrow: true, input: script })`ssh ${ssh} ${user}@127.0.0.1 bash`;

  const answers = retry(60, '5s', async () => {
    if (qemu.output === null && !(await run('root', 'true').quiet()).ok)
      throw new Error(`The virtual machine did not boot: see ${consoleLog}.`);
  });
  await answers.catch(async (error: unknown) => {
    await qemu.kill();
    throw error;
  });
  if (qemu.output) throw new Error(`QEMU ended: ${qemu.output.stderr}`);
  return {
    ssh,
    run,
    async [Symbol.asyncDispose]() {
      await run('root', 'systemctl poweroff');
      if (qemu.output === null) await qemu.timeout('5m');
    },
  };
}
