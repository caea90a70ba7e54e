import { z } from 'zod';
import { groupBy } from '../../../process/grouping.ts';
import { limitMs } from '../../../process/timeouts.ts';

const userSchema = z.object({
  username: z.string().default(''),
  groups: z.array(z.string()).default([]),
  extra: z.record(z.string(), z.array(z.string()).nullable()).optional(),
});

export const auditEntrySchema = z.object({
  verb: z.string(),
  requestURI: z.string(),
  user: userSchema,
  impersonatedUser: userSchema.optional(),
  sourceIPs: z.array(z.string()).optional(),
  userAgent: z.string().default(''),
  objectRef: z
    .object({
      apiGroup: z.string().optional(),
      resource: z.string().optional(),
      subresource: z.string().optional(),
      namespace: z.string().optional(),
      name: z.string().optional(),
    })
    .optional(),
  responseStatus: z.object({ code: z.number().optional(), message: z.string().optional() }).optional(),
  stageTimestamp: z.string(),
  annotations: z.record(z.string(), z.string()).optional(),
});

/** One request in the API server's audit log. */
export type AuditEntry = z.infer<typeof auditEntrySchema>;

/** Undefined for a line that is no event: one that a crash has cut short, or a remark of the program that copies the log. */
export function auditEntryIn(line: string): AuditEntry | undefined {
  try {
    return auditEntrySchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** seatrial's own probes are refused on purpose, and say nothing about what the cluster's components do. */
export function isOurOwn(entry: AuditEntry): boolean {
  return entry.impersonatedUser !== undefined || /^(seatrial|node-fetch)(\/|$)/.test(entry.userAgent);
}

export function wasServed(entry: AuditEntry): boolean {
  const code = entry.responseStatus?.code ?? 0;
  return code > 0 && code < 400;
}

const isSigning = ({ objectRef }: AuditEntry): boolean => objectRef?.resource === 'certificatesigningrequests';

/** A kubelet that already works as its node asks for a certificate only to renew one, and can be Ready without it. */
function withoutRenewals(entries: readonly AuditEntry[]): AuditEntry[] {
  const working = new Set(
    entries
      .filter((entry) => entry.user.username.startsWith('system:node:') && entry.objectRef && !isSigning(entry))
      .map(({ user }) => user.username),
  );
  return entries.filter((entry) => !(isSigning(entry) && working.has(entry.user.username)));
}

/**
 * A kubelet that has asked for its first certificate sends its other requests with no credentials until it has it. On a slow
 * cluster that takes a while, so those refusals count only once they have gone on for as long as a node's set-up may take.
 */
function withoutWaitForFirstCertificate(entries: readonly AuditEntry[]): AuditEntry[] {
  const machineOf = ({ sourceIPs = [] }: AuditEntry): string => sourceIPs.join();
  const asked = entries.filter((entry) => entry.verb === 'create' && isSigning(entry) && wasServed(entry));
  const anonymous = entries.filter(({ user }) => ['', 'system:anonymous'].includes(user.username));
  const excused = [...groupBy(anonymous, machineOf)].flatMap(([machine, [first, ...later]]) => {
    const spanMs = Date.parse((later.at(-1) ?? first).stageTimestamp) - Date.parse(first.stageTimestamp);
    const isWaiting = asked.some((entry) => machineOf(entry) === machine) && spanMs < limitMs('nodeSetUp');
    return isWaiting ? [first, ...later] : [];
  });
  const isExcused = new Set(excused);
  return entries.filter((entry) => !isExcused.has(entry));
}

/** Leaves out the requests about certificates, and for want of one, that do not keep a kubelet from joining. */
export function withoutCertificateWaits(entries: readonly AuditEntry[]): AuditEntry[] {
  return withoutWaitForFirstCertificate(withoutRenewals(entries));
}
