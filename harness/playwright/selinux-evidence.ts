import { belongsTo, denialsIn, describeDenial } from '../platforms/selinux.ts';
import { within } from '../process/waiting.ts';
import { describeFindings } from '../report/diagnosis-text.ts';
import type { Observation } from '../report/results.ts';
import type { Fixtures } from '../sdk/fixtures.ts';

type Evidence = [file: string, text: string][];

/** Without auditd the records go to the kernel's log. */
const RECENT_RECORDS =
  '[ -e /sys/fs/selinux/enforce ] || exit 0; { tail -n 5000 /var/log/audit/audit.log; dmesg; } | grep avc: | tail -n 200';
const MOST_DENIALS = 3;

/** The nodes' recent AVC records, where commands may be run there. A node that does not answer has none. */
export async function nodeRecords({ cluster, nodes }: Pick<Fixtures, 'cluster' | 'nodes'>): Promise<Evidence> {
  if (!cluster.capabilities.exec || !cluster.capabilities.disposable) return [];
  const read = async ({ name }: { name: string }): Promise<Evidence> => {
    const running = nodes.exec(name, ['sh', '-c', RECENT_RECORDS]);
    const { stdout } = await within(`the audit log of ${name}`, { limit: 'driverLog' }, running);
    return stdout.trim() === '' ? [] : [[`selinux-${name}.log`, stdout]];
  };
  return (await Promise.all(cluster.nodes.map((node) => read(node).catch(() => [])))).flat();
}

/** Names the denials in the evidence that belong to what went wrong. The outcome and the findings' keys stay. */
export function withDenials(observed: Observation, evidence: Evidence, startedAt: number): Observation {
  const objects = evidence
    .filter(([file]) => /(objects|driver-pods|allocations)\.json$/.test(file))
    .map(([, text]) => text)
    .join('\n');
  const denials = evidence.flatMap(([file, text]) => denialsIn(text).map((denial) => ({ file, denial })));
  const linesFor = (message: string): string => {
    const own = denials.filter(({ denial }) => belongsTo({ message, objects, startedAt }, denial));
    const files = new Map(own.map(({ file, denial }) => [describeDenial(denial), file]));
    const lines = [...files].map(([words, file]) => `${words}, in ${file}`);
    return lines.slice(0, MOST_DENIALS).join('\n');
  };
  if (!observed.findings) return { ...observed, message: `${observed.message}\n${linesFor(observed.message)}`.trim() };
  const findings = observed.findings.map((finding) => {
    const selinux = linesFor([finding.summary, ...Object.values(finding.facts ?? {})].join('\n'));
    return selinux === '' ? finding : { ...finding, facts: { ...finding.facts, selinux } };
  });
  return { ...observed, findings, message: describeFindings(findings) };
}
