import {
  describeCheck,
  describeControl,
  describeFault,
  type CheckDescription,
} from '../../harness/cli/descriptions.ts';
import { areaOf } from '../../harness/sdk/check.ts';
import { allChecks, allControls, allFaults } from '../../suites/index.ts';
import { code, table, type Tables } from './markdown.ts';

const reported = (address: string | undefined): string => (address === undefined ? '' : ` ([report](${address}))`);

function checkRow({ id, title, why, reference, platforms, disruptive, provenBy }: CheckDescription): string[] {
  const on = platforms.length > 1 ? 'both' : platforms.includes('nomad') ? 'Nomad' : 'Kubernetes';
  const proofs = provenBy.map((proof) => (proof.includes(' ') ? proof : code(proof)));
  return [
    code(id),
    `${title}. ${why}${reported(reference)}`,
    `${on}${disruptive ? ', disruptive' : ''}`,
    proofs.join(', '),
  ];
}

const areas = [...new Set(allChecks.map(({ id }) => areaOf(id)))];

export const checkTables: Tables = {
  checks: areas.flatMap((area) => [
    `## ${area}`,
    table(
      ['Id', 'Promise', 'Platform', 'Proven by'],
      allChecks
        .filter(({ id }) => areaOf(id) === area)
        .map(describeCheck)
        .map(checkRow),
    ),
  ]),
  faults: [
    table(
      ['Id', 'What is wrong', 'Made on', 'Checks broken'],
      allFaults
        .map(describeFault)
        .map(({ id, title, report, selfTest, distributions, breaks }) => [
          code(id),
          `${title}${selfTest ? ' Self-test.' : ''}${reported(report)}`,
          distributions.join(', '),
          String(breaks.length),
        ]),
    ),
  ],
  controls: [
    table(
      ['Id', 'What is unusual', 'Made on', 'Checks with no verdict'],
      allControls
        .map(describeControl)
        .map(({ id, title, distributions, external, skipped, unsupported }) => [
          code(id),
          title,
          `${distributions.join(', ')}${external ? '; external' : ''}`,
          String(skipped.length + unsupported.length),
        ]),
    ),
  ],
};
