import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { clientEnvironment } from '../containers/client.ts';
import type { Infrastructure } from './infrastructure.ts';

/** Paths in the control-plane node. Their folders are mounted into the API server's pod, beside any of the user's. */
export const audit = { policy: '/etc/seatrial/audit-policy.yaml', log: '/var/log/seatrial/audit.log' };

/** They go after the user's flags: verdicts rest on this log. */
export const auditArgs = [
  `--audit-policy-file=${audit.policy}`,
  `--audit-log-path=${audit.log}`,
  '--audit-log-format=json',
];

export const auditSetting = 'The API server writes an audit log at Metadata level, in place of any other.';

/** Copies the audit log to a local file as it grows. A process of its own does it, so that it also serves a kept cluster. */
export async function streamAuditLog({
  engine,
  directory,
  controlPlane,
  healthProbes,
}: Infrastructure): Promise<string> {
  const path = join(directory, 'audit.log');
  const file = await open(path, 'w');
  const follow = spawn(engine.address.client, ['exec', controlPlane.container, 'tail', '-n', '+1', '-F', audit.log], {
    detached: true,
    stdio: ['ignore', file.fd, 'ignore'],
    env: { ...process.env, ...clientEnvironment(engine.address) },
  });
  follow.unref();
  // A log that has stopped growing would hide every refusal. The node's own health probe usually knows why.
  healthProbes.push({
    of: `The audit log of ${controlPlane.name}`,
    async look() {
      if (follow.exitCode !== null || follow.signalCode !== null) throw new Error('Its copying has ended.');
      return undefined;
    },
  });
  await once(follow, 'spawn').finally(() => file.close());
  return path;
}
