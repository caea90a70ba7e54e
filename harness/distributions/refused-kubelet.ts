import { z } from 'zod';
import { limitMs } from '../process/timeouts.ts';

const eventSchema = z.object({
  verb: z.literal('create'),
  userAgent: z.string().regex(/^(kubelet|k3s)\//),
  user: z.object({ username: z.string().default('an unauthenticated user') }),
  sourceIPs: z.array(z.string()).default([]),
  objectRef: z.object({ resource: z.enum(['nodes', 'certificatesigningrequests']) }),
  responseStatus: z.object({ code: z.number() }),
  stageTimestamp: z.string(),
});

// Roles are made in the first seconds of an API server's life, so a few early refusals mean nothing.
const ENOUGH_TIMES = 5;

function eventIn(line: string): z.infer<typeof eventSchema> | undefined {
  try {
    return eventSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Says which kubelet is refused again and again as it tries to join, if one is. */
export function refusedKubelet(auditLog: string): string | undefined {
  const refusals = new Map<string, { code: number; at: number }[]>();
  // The last line may be half written.
  for (const line of auditLog.split('\n').slice(0, -1)) {
    if (!/"resource":"(nodes|certificatesigningrequests)"/.test(line)) continue;
    const event = eventIn(line);
    if (event === undefined) continue;
    const request = `${event.user.username} (at ${event.sourceIPs.join(', ')}) was refused create ${event.objectRef.resource}`;
    const { code } = event.responseStatus;
    if (code !== 401 && code !== 403) refusals.delete(request);
    else refusals.set(request, [...(refusals.get(request) ?? []), { code, at: Date.parse(event.stageTimestamp) }]);
  }
  for (const [request, times] of refusals) {
    const [first, last] = [times[0], times.at(-1)];
    if (first && last && times.length >= ENOUGH_TIMES && last.at - first.at >= limitMs('refusedKubelet')) {
      return `A kubelet cannot join: ${request} (${last.code}, ${times.length} times).`;
    }
  }
  return undefined;
}
