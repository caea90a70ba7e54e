import type { Machines } from '../../sdk/connection.ts';
import { skip, skipWithoutHook } from '../../sdk/verdict.ts';
import type { HookName, ExternalTarget } from '../../config/target.ts';
import { attempt, together, type Finished } from '../../process/command.ts';

/** The user's programs, which do for an external cluster what seatrial does for its own through the engine. */
export class Hooks implements Machines {
  readonly #target: ExternalTarget;
  readonly #signal: AbortSignal;
  readonly #stopped = new Set<string>();
  #resumed: Promise<void> = Promise.resolve();

  constructor(target: ExternalTarget, signal: AbortSignal) {
    this.#target = target;
    this.#signal = signal;
  }

  async exec(node: string, command: string[], input?: string): ReturnType<Machines['exec']> {
    const { exitCode, stdout, stderr, failure } = await this.#attempt('exec', [node, ...command], { input });
    // ssh keeps 255 for its own failures.
    if (exitCode === undefined || exitCode === 255) throw new Error(`The hook exec failed: ${failure}`);
    return { exitCode, stdout, stderr };
  }

  restartAgent(node: string): Promise<void> {
    return this.run('restartKubelet', [node]);
  }

  rebootNode(node: string): Promise<void> {
    return this.run('rebootNode', [node]);
  }

  async addNode(): Promise<string> {
    return skip(
      'seatrial adds no machine to a cluster that it did not start. With the hook `rejoinNode`, it wipes a node and has it join again.',
    );
  }

  async removeAddedNodes(): Promise<string[]> {
    return [];
  }

  async prepareRejoin(): Promise<void> {
    if (!this.#target.hooks.rejoinNode) skipWithoutHook('rejoinNode');
  }

  rejoinNode(node: string): Promise<void> {
    return this.run('rejoinNode', [node]);
  }

  rotateCertificates(): Promise<void> {
    return this.run('rotateCertificates', []);
  }

  stopNode(node: string): Promise<void> {
    if (this.#target.hooks.stopNode) this.#stopped.add(node);
    return this.run('stopNode', [node]);
  }

  /** Also after an interruption. Without the hook, the node stays as it is. */
  resumeNode(node: string): Promise<void> {
    if (this.#stopped.delete(node) && this.#target.hooks.resumeNode) {
      this.#resumed = this.run('resumeNode', [node], { signal: undefined });
      return this.#resumed;
    }
    return Promise.resolve();
  }

  /** For the nodes that an interrupted check left stopped, or was bringing back. */
  async resumeAll(): Promise<void> {
    await this.#resumed.catch(() => {});
    await together([...this.#stopped].map((node) => this.resumeNode(node)));
  }

  agentLog(): Promise<string> {
    return Promise.resolve("seatrial does not read the nodes' logs on a cluster that it did not start.\n");
  }

  async run(name: HookName, args: string[], options: { signal?: undefined } = {}): Promise<void> {
    const { failure } = await this.#attempt(name, args, options);
    if (failure !== '') throw new Error(`The hook ${name} failed: ${failure}`);
  }

  async #attempt(name: HookName, args: string[], options: { input?: string; signal?: undefined }): Promise<Finished> {
    const [program, ...first] = this.#target.hooks[name] ?? [];
    if (program === undefined) skipWithoutHook(name);
    const defaults = { cwd: this.#target.directory, signal: this.#signal, limit: 'hook', isHook: true } as const;
    return attempt(program, [...first, ...args], { ...defaults, ...options });
  }
}
