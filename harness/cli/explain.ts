import { allControls, allFaults } from '../../suites/index.ts';
import { didYouMean } from '../config/spelling.ts';
import { UsageError } from '../process/usage-error.ts';
import { labelled } from '../report/labelled.ts';
import { printable } from '../report/text.ts';
import type { Check } from '../sdk/check.ts';
import { describeCheck, describeControl, describeFault, knownChecks } from './descriptions.ts';

type Facts = Record<string, string | string[] | undefined>;

function page({ id, title }: { id: string; title: string }, facts: Facts): string {
  const lines = Object.entries(facts).flatMap(([label, value]) => {
    const text = [value ?? []].flat().join('\n');
    return text === '' ? [] : [labelled(label, text)];
  });
  return [id, title, '', ...lines].join('\n');
}

function explanationOf(id: string, checks: Check[]): string | undefined {
  const [check] = checks.filter((one) => one.id === id).map(describeCheck);
  if (check) {
    return page(check, {
      why: check.why,
      fix: check.fix,
      report: check.reference,
      'runs on': `${check.platforms.join(', ')}${check.disruptive ? '; disruptive, so it runs last and alone' : ''}`,
      'rests on': check.dependsOn,
      'proven by': check.provenBy,
    });
  }
  const [control] = allControls.filter((one) => one.id === id).map(describeControl);
  if (control) {
    return page(control, {
      kind: `a control: a healthy cluster${control.external ? ', checked as one that seatrial did not start' : ''}`,
      skipped: control.skipped,
      unsupported: control.unsupported,
      'try it': `seatrial run ${control.distributions[0]} --control ${id}`,
    });
  }
  const [fault] = allFaults.filter((one) => one.id === id).map(describeFault);
  if (!fault) return undefined;
  const from = fault.upgradeFrom;
  return page(fault, {
    report: fault.report,
    kind: fault.selfTest ? "a self-test: it changes only seatrial's own fixtures" : undefined,
    breaks: fault.breaks,
    'try it': `seatrial run ${fault.distributions[0]}${from ? ` --upgrade-from ${from}` : ''} --fault ${id}`,
  });
}

export async function explain(id: string, { config }: { config?: string }): Promise<number> {
  const checks = await knownChecks(config);
  const explanation = explanationOf(id, checks);
  if (explanation === undefined) {
    const ids = [...checks, ...allFaults, ...allControls].map((one) => one.id);
    const near = ids.filter((one) => id !== '' && one.includes(id));
    const hint =
      near.length > 0
        ? `These have it in their ids:\n${near.map((one) => `  ${one}`).join('\n')}`
        : didYouMean(id, ids, '`seatrial list checks`, `list faults` and `list controls` show them all.');
    throw new UsageError(`There is no check, fault or control ${JSON.stringify(id)}. ${hint}`);
  }
  console.log(printable(explanation));
  return 0;
}
