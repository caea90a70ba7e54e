import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { sendSignal } from '../../process/process-group.ts';

export interface Route {
  /** A port on this machine's loopback. */
  port: number;
  close(): void;
}

/** Leads a new loopback port to `port` in the private engine. The relay ends with the engine, and not with us. */
export async function startPortForward(keeperPid: number, port: number): Promise<Route> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const bound = server.address();
    if (bound === null || typeof bound === 'string') throw new Error('The relay got no port.');
    const namespaces = [`--net=/proc/${keeperPid}/ns/net`, `--pid=/proc/${keeperPid}/ns/pid_for_children`];
    const script = fileURLToPath(new URL('port-forward-process.js', import.meta.url));
    const relay = spawn('nsenter', [...namespaces, process.execPath, script, String(port)], {
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      env: { PATH: process.env['PATH'] },
    });
    await new Promise((resolve, reject) => {
      relay.once('message', resolve).on('error', reject);
      relay.once('exit', (code) => reject(new Error(`The relay to the private engine ended with code ${code}.`)));
      relay.send('listen', server);
    });
    relay.disconnect();
    relay.unref();
    return {
      port: bound.port,
      close() {
        // nsenter does not pass signals on, so end its whole group.
        if (relay.pid !== undefined && relay.exitCode === null && relay.signalCode === null)
          sendSignal(-relay.pid, 'SIGTERM');
      },
    };
  } finally {
    server.close();
  }
}
