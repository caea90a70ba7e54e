import { open } from 'node:fs/promises';
import { addAbortSignal, Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type Dockerode from 'dockerode';
import { lastLines, type CommandOptions, type Finished } from '../process/command.ts';
import { debug } from '../process/debug-log.ts';
import { hasCode, messageOf } from '../process/errors.ts';
import type { TimeoutName } from '../process/timeouts.ts';
import { waitFor } from '../process/waiting.ts';
import { callEngine } from './api.ts';
import type { Reachable } from './client.ts';

type ExecOptions = Pick<CommandOptions, 'input' | 'inputFile' | 'limit'>;

/** Decoded only at the end, since a chunk may end within a character. */
class Output extends Writable {
  readonly #chunks: Buffer[] = [];

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#chunks.push(chunk);
    done();
  }

  get text(): string {
    return Buffer.concat(this.#chunks).toString();
  }
}

async function exitCodeOf(exec: Dockerode.Exec, abortSignal: AbortSignal): Promise<number> {
  async function look(): Promise<number | undefined> {
    const { Running, ExitCode } = await exec.inspect({ abortSignal });
    if (Running) return undefined;
    if (ExitCode === null) throw new Error('The engine did not start it.');
    return ExitCode;
  }
  // The output can end a moment before the command does.
  return (
    (await look()) ?? waitFor('an exit code', look, { limit: 'engineCommand', signal: abortSignal, intervalMs: 20 })
  );
}

/**
 * A container that exists, whether kind or testcontainers made it. The `exec` of testcontainers takes no input, time
 * limit or signal, so this uses the library beneath it.
 */
export class Container {
  readonly #engine: Reachable;
  readonly name: string;

  constructor(engine: Reachable, name: string) {
    this.#engine = engine;
    this.name = name;
  }

  /** Runs a command to its end. Throws only the signal's reason, or that `inputFile` cannot be read. */
  async exec(command: string[], { input, inputFile, limit = 'engineCommand' }: ExecOptions = {}): Promise<Finished> {
    await using file = inputFile === undefined ? undefined : await open(inputFile);
    const AttachStdin = input !== undefined || file !== undefined;
    const [stdout, stderr] = [new Output(), new Output()];
    const [program = ''] = command;
    let [exitCode, why]: [number | undefined, string | undefined] = [undefined, undefined];
    try {
      exitCode = await this.#call(`run ${program} in`, limit, async (container, abortSignal) => {
        const exec = await container.exec({
          Cmd: command,
          AttachStdin,
          AttachStdout: true,
          AttachStderr: true,
          abortSignal,
        });
        const socket = addAbortSignal(abortSignal, await exec.start({ hijack: true, stdin: true, abortSignal }));
        container.modem.demuxStream(socket, stdout, stderr);
        if (input !== undefined) socket.end(input);
        file
          ?.createReadStream({ highWaterMark: 1 << 20 })
          .on('error', (error) => socket.destroy(error))
          .pipe(socket);
        await finished(socket, { writable: false }).catch((error: unknown) => {
          // A command may end before it has read all of its input.
          if (!AttachStdin || !hasCode(error, 'EPIPE', 'ECONNRESET')) throw error;
        });
        socket.destroy();
        return exitCodeOf(exec, abortSignal);
      });
      if (exitCode !== 0) why = `${program} exited with code ${exitCode} in ${this.name}.`;
    } catch (error) {
      this.#engine.signal?.throwIfAborted();
      why = messageOf(error);
    }
    const failure = why === undefined ? '' : `${why}\n${lastLines(stderr.text || stdout.text, 20)}`.trimEnd();
    const complaint = why === undefined ? '' : `\n${lastLines(stderr.text, 20)}`;
    debug('command', `${this.name}: ${JSON.stringify(command).slice(0, 4000)}: exit code ${exitCode}${complaint}`);
    return { exitCode, stdout: stdout.text, stderr: stderr.text, failure };
  }

  /** The trimmed output of a command that must succeed. */
  async output(command: string[], options?: ExecOptions): Promise<string> {
    const { stdout, failure } = await this.exec(command, options);
    if (failure !== '') throw new Error(failure);
    return stdout.trim();
  }

  /** The last lines that its first process has printed. */
  logs(tail: number): Promise<string> {
    return this.#call('read the log of', 'engineRequest', async (container, abortSignal) => {
      const frames = Readable.from([await container.logs({ stdout: true, stderr: true, tail, abortSignal })]);
      const both = new Output();
      container.modem.demuxStream(frames, both, both);
      await finished(frames);
      return both.text;
    });
  }

  /** A tar stream of a file, or with `folder/.` of a folder's content. */
  archiveOf(path: string): Promise<Readable> {
    return this.#call(`read ${path} of`, 'engineCommand', async (container, abortSignal) =>
      Readable.from(await container.getArchive({ path, abortSignal })),
    );
  }

  /** The port on the engine's loopback at which one of its ports is published. */
  publishedPort(port: number): Promise<number> {
    return this.#call(`find the port ${port} of`, 'engineCommand', async (container, abortSignal) => {
      const [binding] = (await container.inspect({ abortSignal })).NetworkSettings.Ports[`${port}/tcp`] ?? [];
      if (binding === undefined) throw new Error('It is not published.');
      return Number(binding.HostPort);
    });
  }

  async pause(): Promise<void> {
    await this.#call('pause', 'engineCommand', (container, abortSignal) => container.pause({ abortSignal }));
  }

  async unpause(limit: TimeoutName = 'engineCommand'): Promise<void> {
    await this.#call('unpause', limit, (container, abortSignal) => container.unpause({ abortSignal }));
  }

  /** With its anonymous volumes, and also while it runs. */
  async remove(): Promise<void> {
    await this.#call('remove', 'engineRequest', (container, abortSignal) =>
      container.remove({ force: true, v: true, abortSignal }),
    );
  }

  #call<T>(
    verb: string,
    limit: TimeoutName,
    call: (container: Dockerode.Container, abortSignal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return callEngine(this.#engine, `${verb} ${this.name}`, limit, (api, abortSignal) =>
      call(api.getContainer(this.name), abortSignal),
    );
  }
}
