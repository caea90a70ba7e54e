import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { clientEnvironment } from '../containers/client.ts';
import type { Target } from '../config/target.ts';
import { sharedDirectory, type Infrastructure } from './infrastructure.ts';

type Layout = Pick<Target, 'controlPlanes'>;

/** A path in a control-plane node. Its folder and the log's are mounted into the API server's pod, beside any of the user's. */
export const AUDIT_POLICY = '/etc/seatrial/audit-policy.yaml';

/** Several API servers append to one file, which keeps their events in order. */
export function auditLogOf({ controlPlanes }: Layout): string {
  return controlPlanes > 1 ? `${sharedDirectory}/audit.log` : '/var/log/seatrial/audit.log';
}

/** They go after the user's flags: verdicts rest on this log. */
export function auditArgs(layout: Layout): string[] {
  // One server's rotation would leave the others writing to the old file.
  const unrotated = layout.controlPlanes > 1 ? ['--audit-log-maxsize=100000'] : [];
  const path = auditLogOf(layout);
  return [`--audit-policy-file=${AUDIT_POLICY}`, `--audit-log-path=${path}`, '--audit-log-format=json', ...unrotated];
}

export const auditSetting = 'The API server writes an audit log at Metadata level, in place of any other.';

/** Copies the audit log to a local file as it grows. A process of its own does it, so that it also serves a kept cluster. */
export async function streamAuditLog({
  engine,
  directory,
  controlPlane,
  target,
  healthProbes,
}: Infrastructure): Promise<string> {
  const path = join(directory, 'audit.log');
  const file = await open(path, 'w');
  const tail = ['tail', '-n', '+1', '-F', auditLogOf(target)];
  const follow = spawn(engine.address.client, ['exec', controlPlane.container, ...tail], {
    detached: true,
    stdio: ['ignore', file.fd, 'ignore'],
    env: { ...process.env, ...clientEnvironment(engine.address) },
  });
  follow.unref();
  // A log that has stopped growing would hide every refusal. The node's own health probe usually knows why.
  healthProbes.push({
    of: `The audit log of ${controlPlane.name}`,
    async look() {
      if (follow.exitCode !== null || follow.signalCode !== null)
        throw new Error('The process that copies it from the node has ended.');
      return undefined;
    },
  });
  await once(follow, 'spawn').finally(() => file.close());
  return path;
}
