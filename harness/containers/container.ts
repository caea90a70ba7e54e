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
type Call<T> = (container: Dockerode.Container, aborted: AbortSignal) => Promise<T>;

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

async function exitCodeOf(exec: Dockerode.Exec, signal: AbortSignal): Promise<number> {
  async function look(): Promise<number | undefined> {
    const { Running, ExitCode } = await exec.inspect();
    if (!Running && ExitCode === null) throw new Error('The engine did not start it.');
    return Running ? undefined : (ExitCode ?? undefined);
  }
  // The output can end a moment before the command does.
  return (await look()) ?? waitFor('an exit code', look, { limit: 'engineCommand', signal, intervalMs: 20 });
}

/**
 * A container by its name, whether kind or testcontainers made it. The `exec` of testcontainers takes no input, time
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
  async exec(command: string[], { input, inputFile, limit }: ExecOptions = {}): Promise<Finished> {
    await using file = inputFile === undefined ? undefined : await open(inputFile);
    const AttachStdin = input !== undefined || file !== undefined;
    const [stdout, stderr] = [new Output(), new Output()];
    async function run(container: Dockerode.Container, aborted: AbortSignal): Promise<number> {
      const exec = await container.exec({ Cmd: command, AttachStdin, AttachStdout: true, AttachStderr: true });
      const socket = addAbortSignal(aborted, await exec.start({ hijack: true, stdin: true }));
      container.modem.demuxStream(socket, stdout, stderr);
      if (input !== undefined) socket.end(input);
      const content = file?.createReadStream({ highWaterMark: 1 << 20 });
      content?.on('error', (error) => socket.destroy(error)).pipe(socket);
      await finished(socket, { writable: false }).catch((error: unknown) => {
        // A command may end before it has read all of its input.
        if (!AttachStdin || !hasCode(error, 'EPIPE', 'ECONNRESET')) throw error;
      });
      socket.destroy();
      return exitCodeOf(exec, aborted);
    }
    const ended = await this.#call(`run ${command[0]} in`, run, limit).catch(messageOf);
    this.#engine.signal?.throwIfAborted();
    const exitCode = typeof ended === 'number' ? ended : undefined;
    const why = exitCode === undefined ? ended : `${command[0]} exited with code ${exitCode} in ${this.name}.`;
    const failure = exitCode === 0 ? '' : `${why}\n${lastLines(stderr.text || stdout.text, 20)}`.trimEnd();
    const complaint = exitCode === 0 ? '' : `\n${lastLines(stderr.text, 20)}`;
    debug('command', `${this.name}: ${JSON.stringify(command).slice(0, 4000)}: exit code ${exitCode}${complaint}`);
    return { exitCode, stdout: stdout.text, stderr: stderr.text, failure };
  }

  /** The trimmed output of a command that must succeed. */
  async output(command: string[], options?: ExecOptions): Promise<string> {
    const { stdout, failure } = await this.exec(command, options);
    if (failure !== '') throw new Error(failure);
    return stdout.trim();
  }

  /** The last lines that its first process has printed since its latest start. */
  logs(tail: number): Promise<string> {
    return this.#call('read the log of', async (container) => {
      const { Config, State } = await container.inspect();
      const since = Math.floor(Date.parse(State.StartedAt) / 1000);
      const printed = await container.logs({ stdout: true, stderr: true, tail, since });
      // With a terminal, the two streams are one, and have no frames.
      if (Config.Tty) return printed.toString().replaceAll('\r', '');
      const frames = Readable.from([printed]);
      const both = new Output();
      container.modem.demuxStream(frames, both, both);
      await finished(frames);
      return both.text;
    });
  }

  /** A tar stream of a file, or with `folder/.` of a folder's content. */
  async archiveOf(path: string): Promise<Readable> {
    return Readable.from(await this.#call(`read ${path} of`, (container) => container.getArchive({ path })));
  }

  /** Makes the folders on the way. Only root may read the file. */
  async writeFile(path: string, input: string): Promise<void> {
    await this.output(['sh', '-c', 'mkdir -p "${0%/*}" && umask 077 && cat >"$0"', path], { input });
  }

  inspect(): Promise<Dockerode.ContainerInspectInfo> {
    return this.#call('inspect', (container) => container.inspect());
  }

  /** Its IP address on its only network. */
  async address(): Promise<string> {
    const [network] = Object.values((await this.inspect()).NetworkSettings.Networks);
    if (!network?.IPAddress) throw new Error(`${this.name} has no address.`);
    return network.IPAddress;
  }

  /** Creates it under its name, and starts it. */
  async start(options: Dockerode.ContainerCreateOptions): Promise<void> {
    const start = async (api: Dockerode): Promise<unknown> =>
      (await api.createContainer({ ...options, name: this.name })).start();
    this.#engine.signal?.throwIfAborted();
    // Not broken off at the signal: a container that appears after the removal would stay.
    await callEngine({ address: this.#engine.address }, `start ${this.name}`, start, 'engineStart');
  }

  /** The port on the engine's loopback at which one of its ports is published. */
  async publishedPort(port: number): Promise<number> {
    const { NetworkSettings } = await this.inspect();
    const [binding] = NetworkSettings.Ports[`${port}/tcp`] ?? [];
    if (binding === undefined) throw new Error(`${this.name} does not publish its port ${port}.`);
    return Number(binding.HostPort);
  }

  async pause(): Promise<void> {
    await this.#call('pause', (container) => container.pause());
  }

  async unpause(limit?: TimeoutName): Promise<void> {
    await this.#call('unpause', (container) => container.unpause(), limit);
  }

  /** Gives its processes no time to end by themselves. */
  async restart(): Promise<void> {
    await this.#call('restart', (container) => container.restart({ t: 0 }), 'engineStart');
  }

  /** With its anonymous volumes, and also while it runs. */
  async remove(): Promise<void> {
    await this.#call('remove', (container) => container.remove({ force: true, v: true }), 'engineRequest');
  }

  #call<T>(verb: string, call: Call<T>, limit?: TimeoutName): Promise<T> {
    const withApi = (api: Dockerode, aborted: AbortSignal): Promise<T> => call(api.getContainer(this.name), aborted);
    return callEngine(this.#engine, `${verb} ${this.name}`, withApi, limit);
  }
}
