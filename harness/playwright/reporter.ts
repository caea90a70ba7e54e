import { json } from 'node:stream/consumers';
import type { Reporter, TestCase, TestError, TestResult, TestStep } from '@playwright/test/reporter';
import { z } from 'zod';
import { messageOf } from '../process/errors.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { holdSecret } from '../report/secrets.ts';
import { checkReportSchema, connectToCommand, RESULT_ATTACHMENT } from './channel.ts';
import { readInput } from './input.ts';
import { clean, cleanNewAttachments, cleanTitle, cleanWithin } from './redaction.ts';
import { superviseWorkers } from './workers.ts';

const input = readInput();
const command = connectToCommand(input.socket);
const planned = input.groups.flatMap(({ tests }) => tests);
setTimeouts(input.timeouts);
for (const secret of z.array(z.string()).parse(await json(process.stdin))) holdSecret(secret);
superviseWorkers(clean);

const textOf = ({ stack, message, value }: TestError): string => stack ?? message ?? value ?? '';

/**
 * Hands the command the result that each check's step attaches, since Playwright's statuses cannot tell our outcomes
 * apart. It is the first of the reporters, and redacts each event in place before the others get it.
 */
export default class ResultsReporter implements Reporter {
  /** The step in which each check ran. */
  readonly #ranIn = new Map<string, TestStep>();
  readonly #reports: Promise<void>[] = [];
  #messages = Promise.resolve();

  /** Or Playwright would add a reporter that does. */
  printsToStdio(): boolean {
    return true;
  }

  onStepBegin(_test: TestCase, _result: TestResult, step: TestStep): void {
    if (!input.checks.includes(step.title)) cleanTitle(step);
    step.subtitle &&= clean(step.subtitle);
    cleanWithin(step.params);
    step.startTime = this.#ranIn.get(step.title)?.startTime ?? step.startTime;
  }

  onStepEnd(test: TestCase, result: TestResult, step: TestStep): void {
    if (step.parent && step.attachments[0]?.name === RESULT_ATTACHMENT) this.#takeResult(step, step.parent, result);
    if (input.checks.includes(step.title)) {
      if (step.error) this.#abandon(test, [step.error], [step.title]);
      step.duration = this.#ranIn.get(step.title)?.duration ?? step.duration;
      // A soft assertion fails the steps around it, also when its failure is a known one.
      if (step.annotations.some(({ type }) => type === 'skip')) step.error = undefined;
    }
    cleanWithin([step.error, step.annotations]);
    cleanNewAttachments(result);
  }

  onTestEnd(test: TestCase, result: TestResult): void {
    cleanWithin([result.errors, result.annotations, test.annotations]);
    // The HTML reporter would copy 200 lines of source around an error's location into the report, unredacted.
    if (input.reporters.includes('html')) result.errors = result.errors.map((error) => ({ message: textOf(error) }));
    cleanNewAttachments(result);
    result.duration = Math.max(result.duration, ...result.steps.map(({ duration }) => duration));
    this.#abandon(test, result.errors, input.checks, result.stderr.join(''));
  }

  onStdOut(chunk: string | Buffer): void {
    this.#send(() => command.print(String(chunk)));
  }

  onStdErr(chunk: string | Buffer): void {
    this.onStdOut(chunk);
  }

  onError(error: TestError): void {
    cleanWithin(error);
    console.error(textOf(error));
  }

  async onExit(): Promise<void> {
    await Promise.all(this.#reports);
    await this.#messages;
  }

  /** The result is not yet redacted, and its outcome is not yet decided, so no other reporter sees it. */
  #takeResult(attaching: TestStep, step: TestStep, result: TestResult): void {
    const [attachment] = attaching.attachments.splice(0);
    result.attachments = result.attachments.filter((one) => one !== attachment);
    step.steps = step.steps.filter((one) => one !== attaching);
    this.#ranIn.set(step.title, step);
    const report = async (): Promise<void> =>
      command.report(checkReportSchema.parse(JSON.parse(String(attachment?.body))));
    this.#reports.push(
      report().catch((error: unknown) =>
        this.#send(() => command.abandon([step.title], `The check's result cannot be stored: ${messageOf(error)}`)),
      ),
    );
  }

  /** Others may be waiting for these checks. Only those count that were to run in this test, and left no result. */
  #abandon(test: TestCase, errors: TestError[], ids: string[], stderr = ''): void {
    const { runs = [] } = planned.find(({ title }) => title === test.title) ?? {};
    const missing = runs.filter((id) => ids.includes(id) && !this.#ranIn.has(id));
    const said = [...errors.slice(-1).map((error) => textOf(error).slice(0, 3000)), stderr.slice(-1000)];
    const reason = `The check left no result. Playwright said:\n${said.join('\n').trim()}`;
    if (missing.length > 0) this.#send(() => command.abandon(missing, reason));
  }

  /** In order. A command that has gone takes no messages. */
  #send(message: () => Promise<void>): void {
    this.#messages = this.#messages.then(message).catch(() => {});
  }
}
