import { setMaxListeners } from 'node:events';
import { inspect } from 'node:util';
import { isExternal, type AnyTarget, type Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import { cacheLimit } from '../containers/cache-limit.ts';
import { openEngine, viewOf, type Engine } from '../containers/engine.ts';
import { messageOf } from '../process/errors.ts';
import { judgeMachine, kernelFacts } from '../containers/host-requirements.ts';
import { sourcesOf } from '../containers/images/sources.ts';
import { newestWithSource } from '../distributions/release-choice.ts';
import type { Progress } from '../process/progress.ts';
import { requireUsableBinaries } from '../distributions/usable-binaries.ts';
import { givenArchives } from '../containers/images/store.ts';
import { debug, debugError, setDebugLog } from '../process/debug-log.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { DebugLogs } from '../run/debug-logs.ts';
import { targetsAtOnce } from '../run/concurrency.ts';
import type { RunContext } from '../run/target-run.ts';
import { printError } from './print-error.ts';
import { Terminal } from './terminal.ts';
import { version } from './version.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

interface Options {
  /** For a command whose standard output holds only its answer. */
  engineProgress?: Progress;
  verbose?: boolean;
  timeoutScale?: number;
}

/** What every command that starts clusters works with. Disposing of it removes all that they left in the engine. */
export class Session implements AsyncDisposable {
  readonly terminal = new Terminal();
  readonly logs: DebugLogs;
  readonly #interruption = new AbortController();
  readonly signal: AbortSignal = this.#interruption.signal;
  readonly #engineProgress: Progress;
  readonly #errors: unknown[] = [];
  #engine: Promise<Engine> | undefined;

  readonly #interrupt = (): void => {
    if (!this.signal.aborted) this.terminal.say('Interrupted. Keeping the results so far, and removing what was made.');
    this.#interruption.abort(new Error('The run was interrupted.'));
  };

  /** Node would leave the clusters running, and exit 1, which means that a check failed. */
  readonly #crash = (error: unknown): void => {
    printError(inspect(error));
    debugError('seatrial itself failed', error);
    this.#interruption.abort(new Error(`seatrial itself failed: ${messageOf(error)}`));
  };

  constructor({ engineProgress, verbose, timeoutScale: scale }: Options = {}) {
    this.logs = new DebugLogs(verbose ? (text) => this.terminal.say(text) : undefined);
    setDebugLog(this.logs.writeToAll);
    setTimeouts({ scale });
    const { platform, arch, argv } = process;
    debug('run', `seatrial ${version}, Node ${process.version}, ${platform} ${arch}: ${argv.slice(2).join(' ')}`);
    this.#engineProgress = engineProgress ?? this.terminal.progress();
    // Every command under way listens to it.
    setMaxListeners(0, this.signal);
    for (const name of SIGNALS) process.on(name, this.#interrupt);
    process.on('uncaughtException', this.#crash);
  }

  readonly engine = (): Promise<Engine> =>
    (this.#engine ??= openEngine({ progress: this.#engineProgress, signal: this.signal }));

  /** Keeps an error for `finish`, so that it stops no other target. */
  readonly onTrouble = (error: unknown): void => {
    debugError('run', error);
    this.#errors.push(error);
  };

  /**
   * Refuses what does not fit the engine, and warns as `doctor` does, before any cluster starts. Returns how many of the
   * targets can run at once. If the engine cannot be opened, each target reports that for itself.
   */
  async prepareFor(targets: AnyTarget[], jobsForACore?: number): Promise<number> {
    const started = targets.flatMap((target) => (isExternal(target) ? [] : target));
    if (started.length === 0) return targets.length;
    await givenArchives();
    cacheLimit();
    const engine = await this.engine().catch(() => undefined);
    if (engine === undefined) return 1;
    for (const target of started) await requireUsableBinaries(target, engine.architecture);
    const kernel = await kernelFacts(engine.info);
    for (const { level, subject, text } of judgeMachine(engine.info, kernel)) {
      if (level !== 'ok') this.#engineProgress.say(`${level}: ${subject}: ${text}`);
    }
    return targetsAtOnce(engine.info, kernel, jobsForACore);
  }

  /** What every run of a target gets from the command. It prints no result unless `onResult` is replaced. */
  contextFor(out: string, review: RunContext['review']): RunContext {
    return {
      engine: this.engine,
      signal: this.signal,
      out,
      progressOf: (name) => this.terminal.progress(name),
      debugLogOf: (name) => this.logs.open(out, name),
      onResult: () => {},
      onTrouble: this.onTrouble,
      review,
    };
  }

  /** A target with no version becomes the newest release that has a source. Trouble is left for its own run to report. */
  async withSource<T extends AnyTarget>(target: T, overrides: Parameters<typeof viewOf>[1] = {}): Promise<T | Target> {
    if (isExternal(target) || !target.olderReleases?.length) return target;
    const { target: chosen, why } = await this.engine()
      .then((engine) =>
        newestWithSource(sourcesOf(viewOf(engine, { registry: target.registry, ...overrides })), target),
      )
      .catch(() => ({ target, why: undefined }));
    if (why !== undefined) {
      this.#engineProgress.say(
        `Taking ${chosen.written}, the newest that has a source. ${target.written} has none: ${why}.`,
      );
    }
    return chosen;
  }

  /** Removes all, prints the errors, and gives the exit code. That of the results stands only if there are none. */
  async finish(code: number): Promise<number> {
    await this.#removeAll().catch((error: unknown) =>
      this.onTrouble(
        `Not all could be removed: ${messageOf(error)}\nThe next run, or \`seatrial clean\`, tries again.`,
      ),
    );
    for (const message of new Set(this.#errors.map(messageOf))) printError(`seatrial: ${message}`);
    if (this.#errors.some((error) => !(error instanceof UsageError))) return 3;
    if (code === 1) return 1;
    if (this.#errors.length > 0) return 2;
    return this.signal.aborted ? 3 : code;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _terminal = this.terminal;
    using _logs = this.logs;
    await this.#removeAll().finally(() => {
      for (const name of SIGNALS) process.off(name, this.#interrupt);
      process.off('uncaughtException', this.#crash);
    });
  }

  async #removeAll(): Promise<void> {
    const opening = this.#engine;
    this.#engine = undefined;
    // An engine that never opened was reported by whoever asked for it.
    await (await opening?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }
}
