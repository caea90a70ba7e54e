import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { sendSignal } from '../../process/process-group.ts';

export interface PortForward {
  /** A port on this machine's loopback. */
  port: number;
  close(): void;
}

/** Leads a new loopback port to `port` in the private engine. The port-forward ends with the engine, and not with us. */
export async function startPortForward(keeperPid: number, port: number): Promise<PortForward> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const bound = server.address();
    if (bound === null || typeof bound === 'string') throw new Error('The port-forward got no port.');
    const namespaces = [`--net=/proc/${keeperPid}/ns/net`, `--pid=/proc/${keeperPid}/ns/pid_for_children`];
    const script = fileURLToPath(new URL('port-forward-process.js', import.meta.url));
    const child = spawn('nsenter', [...namespaces, process.execPath, script, String(port)], {
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      env: { PATH: process.env['PATH'] },
    });
    await new Promise((resolve, reject) => {
      child.once('message', resolve).on('error', reject);
      child.once('exit', (code) =>
        reject(new Error(`The port-forward to the private engine ended with code ${code}.`)),
      );
      child.send('listen', server);
    });
    child.disconnect();
    child.unref();
    return {
      port: bound.port,
      close() {
        // nsenter does not pass signals on, so end its whole group.
        if (child.pid !== undefined && child.exitCode === null && child.signalCode === null)
          sendSignal(-child.pid, 'SIGTERM');
      },
    };
  } finally {
    server.close();
  }
}
