import { spawn } from 'node:child_process';
import { connect, Server, type Socket } from 'node:net';
import { fileURLToPath } from 'node:url';

/**
 * Leads `port` on the private engine's loopback to the same port on the machine's, for as long as this process runs.
 * The engine gets no route by it: containers have loopbacks of their own, and no other address is reached.
 */
export async function openReversePortForward(keeperPid: number, port: number): Promise<Server> {
  const script = fileURLToPath(new URL('reverse-port-forward-process.js', import.meta.url));
  const child = spawn('nsenter', [`--net=/proc/${keeperPid}/ns/net`, process.execPath, script, String(port)], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    env: { PATH: process.env['PATH'] },
  });
  const server = await new Promise<unknown>((resolve, reject) => {
    child.once('message', (_message, handle) => resolve(handle)).on('error', reject);
    child.once('exit', () => reject(new Error(`Port ${port} could not be opened in the private engine.`)));
  });
  child.disconnect();
  if (!(server instanceof Server)) throw new Error('The private engine handed over no listening socket.');
  return server.unref().on('connection', (inside: Socket) => {
    inside.allowHalfOpen = true;
    const outside = connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true });
    inside.on('error', () => outside.destroy()).pipe(outside);
    outside.on('error', () => inside.destroy()).pipe(inside);
  });
}
