import childProcess, { type ChildProcess } from 'node:child_process';
import { Transform, type Readable } from 'node:stream';
import { limitMs, limitText } from '../process/timeouts.ts';

const HEARTBEAT = 'seatrial-heartbeat';
const HEARTBEAT_MS = 500;

let heartbeats: NodeJS.Timeout | undefined;

/** For a worker that is about to run checks. */
export function sendHeartbeats(): void {
  const send = (): unknown => process.connected && process.send?.({ method: HEARTBEAT });
  send();
  heartbeats ??= setInterval(send, HEARTBEAT_MS).unref();
}

/** Playwright replaces `write`, and sends a worker's text to its reporters by a way that `superviseWorkers` does not see. */
export function printThroughPipes(): void {
  for (const stream of [process.stdout, process.stderr]) Reflect.deleteProperty(stream, 'write');
}

/** By whole lines, since a secret may come in two pieces. */
function cleaned(source: Readable, clean: (text: string) => string): Transform {
  let rest = '';
  const lines = new Transform({
    decodeStrings: false,
    transform(chunk: string, _, done) {
      const end = chunk.lastIndexOf('\n') + 1;
      const whole = end === 0 ? undefined : clean(rest + chunk.slice(0, end));
      rest = end === 0 ? rest + chunk : chunk.slice(end);
      done(null, whole);
    },
    flush: (done) => done(null, rest === '' ? undefined : clean(`${rest}\n`)),
  });
  return source.setEncoding('utf8').pipe(lines);
}

/** No timer fires in a worker that is in an endless loop, so the limit of a check is also kept from outside. */
function killWhenStuck(worker: ChildProcess): void {
  let timer: NodeJS.Timeout | undefined;
  const kill = (): void => {
    worker.stderr?.push(`A check kept its process busy for ${limitText('check')}, so the process was ended.\n`);
    worker.kill('SIGKILL');
  };
  worker.on('exit', () => clearTimeout(timer));
  worker.on('message', (message) => {
    if (!(message instanceof Object && 'method' in message && message.method === HEARTBEAT)) return;
    clearTimeout(timer);
    timer = setTimeout(kill, Math.max(limitMs('check'), 4 * HEARTBEAT_MS)).unref();
  });
}

/**
 * For Playwright's main process. It gives a reporter no way to change what the other reporters are told of a worker's
 * output, nor to end a worker, so this takes hold of each worker as it is started.
 */
export function superviseWorkers(clean: (text: string) => string): void {
  childProcess.fork = new Proxy(childProcess.fork, {
    apply(fork, self, args): ChildProcess {
      const worker: ChildProcess = Reflect.apply(fork, self, args);
      worker.stdout &&= cleaned(worker.stdout, clean);
      worker.stderr &&= cleaned(worker.stderr, clean);
      killWhenStuck(worker);
      return worker;
    },
  });
}
