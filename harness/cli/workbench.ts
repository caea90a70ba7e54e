import { setMaxListeners } from 'node:events';
import { openEngine, type Engine } from '../engine/engine.ts';
import { engineInfo } from '../engine/info.ts';
import { roomForTargets } from '../run/room.ts';
import { Terminal } from './terminal.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** What every command that starts clusters works with. Disposing of it removes all that they left in the engine. */
export class Workbench implements AsyncDisposable {
  readonly terminal = new Terminal();
  readonly #interruption = new AbortController();
  readonly signal: AbortSignal = this.#interruption.signal;
  #engine: Promise<Engine> | undefined;

  readonly #interrupt = (): void => {
    if (!this.signal.aborted) this.terminal.say('Interrupted. Keeping the results so far, and removing the clusters.');
    this.#interruption.abort(new Error('The run was interrupted.'));
  };

  constructor() {
    // Every command under way listens to it.
    setMaxListeners(0, this.signal);
    for (const name of SIGNALS) process.on(name, this.#interrupt);
  }

  readonly engine = (): Promise<Engine> =>
    (this.#engine ??= openEngine({ progress: this.terminal.progress(), signal: this.signal }));

  /** How many clusters can run at once. If the engine cannot be opened, each target reports that for itself. */
  room(): Promise<number> {
    return this.engine()
      .then(async ({ address }) => roomForTargets(await engineInfo(address.host)))
      .catch(() => 1);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _terminal = this.terminal;
    // An engine that never opened was reported by whoever asked for it.
    const engine = await this.#engine?.catch(() => undefined);
    await engine?.[Symbol.asyncDispose]();
    for (const name of SIGNALS) process.off(name, this.#interrupt);
  }
}
