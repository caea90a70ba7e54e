import { UsageError } from '../config/usage-error.ts';
import { labelled } from '../diagnosis/labelled.ts';
import { checkDescriptions, faultDescriptions } from './descriptions.ts';

function page(
  { id, title }: { id: string; title: string },
  facts: Record<string, string | string[] | undefined>,
): string {
  const lines = Object.entries(facts).flatMap(([label, value]) => {
    const text = [value ?? []].flat().join('\n');
    return text === '' ? [] : [labelled(label, text)];
  });
  return [id, title, '', ...lines].join('\n');
}

function explanationOf(id: string): string | undefined {
  const check = checkDescriptions.find((one) => one.id === id);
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
  const fault = faultDescriptions.find((one) => one.id === id);
  return (
    fault &&
    page(fault, {
      report: fault.report,
      kind: fault.selfTest ? "a self-test: it changes only seatrial's own fixtures" : undefined,
      breaks: fault.breaks,
      'try it': `seatrial run ${fault.distributions[0]} --fault ${id}`,
    })
  );
}

export function explain(id: string): number {
  const explanation = explanationOf(id);
  if (explanation === undefined) {
    const near = [...checkDescriptions, ...faultDescriptions].filter((one) => id !== '' && one.id.includes(id));
    const hint =
      near.length > 0
        ? `These have it in their ids:\n${near.map((one) => `  ${one.id}`).join('\n')}`
        : '`seatrial list checks` and `seatrial list faults` show them all.';
    throw new UsageError(`There is no check or fault ${JSON.stringify(id)}. ${hint}`);
  }
  console.log(explanation);
  return 0;
}
