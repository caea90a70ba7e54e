import { styleText } from 'node:util';
import { createLogUpdate } from 'log-update';
import type { Progress } from '../process/progress.ts';
import { redact } from '../report/secrets.ts';
import { printable, seconds } from '../report/text.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** In a log, long work still shows that it is alive. */
const HEARTBEAT_MS = 60_000;

/** Undefined where the output goes to a file or a log. */
export function terminalWidth(): number | undefined {
  return process.stdout.isTTY ? process.stdout.columns : undefined;
}

/** On a terminal, the work under way stays below the lines that are done. Anywhere else there are only plain lines. */
export class Terminal implements Disposable {
  readonly #live = process.stdout.isTTY && !process.env.CI ? createLogUpdate(process.stdout) : undefined;
  readonly #tasks = new Set<{ title: string; start: number }>();
  readonly #timer = setInterval(() => this.#tick(), this.#live ? 120 : HEARTBEAT_MS).unref();
  #frame = 0;

  /** Prints text that stays. Only `label` is coloured, so that no text of a cluster's can style the terminal. */
  say(text: string, label?: { text: string; colour: 'green' | 'red' | 'yellow' | 'gray' }): void {
    const styled =
      label && (this.#live && process.stdout.hasColors() ? styleText(label.colour, label.text) : label.text);
    this.#print([styled, printable(redact(text))].filter((part) => part !== undefined).join(' '));
  }

  /** For the one text that is meant to hold a token: how to reach a cluster that was left running. */
  reveal(text: string): void {
    this.#print(printable(text));
  }

  /** For the output of Playwright's reporters, whose commands to a CI runner are meant. */
  relay(text: string): void {
    if (text.trim() !== '') this.#print(redact(text).trimEnd());
  }

  progress(subject?: string): Progress {
    const about = (text: string): string => (subject === undefined ? text : `${subject}: ${text}`);
    return {
      say: (line) => this.say(about(line)),
      task: async (title, work) => {
        const task = { title: about(title), start: performance.now() };
        this.#tasks.add(task);
        if (!this.#live) this.say(`${task.title} ...`);
        let ending = 'failed after';
        try {
          const value = await work();
          ending = 'took';
          return value;
        } finally {
          this.#tasks.delete(task);
          this.say(`${task.title} ${ending} ${seconds(performance.now() - task.start)}`);
        }
      },
    };
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#live?.clear();
    this.#live?.done();
  }

  #print(text: string): void {
    this.#live?.clear();
    console.log(text);
    if (this.#live) this.#tick();
  }

  #tick(): void {
    const running = [...this.#tasks].map(({ title, start }) => ({ title, ms: performance.now() - start }));
    if (this.#live) {
      const spinner = SPINNER[this.#frame++ % SPINNER.length];
      this.#live(
        running.map(({ title, ms }) => `${spinner} ${printable(redact(title))} ${Math.floor(ms / 1000)} s`).join('\n'),
      );
    } else {
      for (const { title, ms } of running.filter((task) => task.ms >= HEARTBEAT_MS))
        this.say(`${title} ... ${seconds(ms)} so far`);
    }
  }
}
