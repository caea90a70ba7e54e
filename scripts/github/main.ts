// The entry of every step of action.yml and conformance.yml: `main.js prepare | run | plan | merge FROM TO`.
import { UsageError } from '../../harness/process/usage-error.ts';
import { messageOf } from '../../harness/process/errors.ts';
import { prepare, run } from './action.ts';
import { merge, plan } from './fan-out.ts';
import { actionInputs, parseInputs, workflowInputs } from './inputs.ts';
import { annotate, environment } from './runner.ts';

function perform([step, from, to]: string[]): Promise<number> {
  if (step === 'merge' && from && to) return merge(process.env['SEATRIAL_JOBS'] ?? '', from, to);
  const inputs = environment('SEATRIAL_INPUTS');
  if (step === 'prepare') return prepare(parseInputs(actionInputs, inputs));
  if (step === 'run') return run(parseInputs(actionInputs, inputs));
  if (step === 'plan') return plan(parseInputs(workflowInputs, inputs));
  throw new UsageError('The steps are prepare, run, plan, and merge FROM TO.');
}

try {
  process.exitCode = await perform(process.argv.slice(2));
} catch (error) {
  annotate({ level: 'error', title: 'seatrial', message: messageOf(error) });
  process.exitCode = error instanceof UsageError ? 2 : 3;
}
