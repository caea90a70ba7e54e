import { appendFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { z } from 'zod';
import { lastLines } from '../../process/command.ts';
import type { HealthProbe } from '../../process/health-monitor.ts';
import { groupOf, hasTerminal } from '../../process/process-group.ts';
import { notYet, waitFor } from '../../process/waiting.ts';

/** The cluster's clock need not be ours. */
const SKEW_MS = 5 * 60_000;

const eventSchema = z.object({ auditID: z.string(), stage: z.string(), stageTimestamp: z.string() });

function eventIn(line: string): z.infer<typeof eventSchema> | undefined {
  try {
    return eventSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/**
 * Copies what the hook prints to a file, each recent event once. The hook may follow the log, or print it and end: then
 * it is run again. Returns when the first event has come, with a health probe and the way to stop.
 */
export async function followAuditHook(
  [program = '', ...args]: string[],
  { path, cwd, signal }: { path: string; cwd: string; signal: AbortSignal },
): Promise<{ probe: HealthProbe; close: () => Promise<void> }> {
  const since = Date.now() - SKEW_MS;
  const seen = new Set<string>();
  const stop = new AbortController();
  let failure: string | undefined;
  writeFileSync(path, '', { mode: 0o600 });

  async function runOnce(): Promise<void> {
    const buffer = { stdout: false, stderr: true };
    const detached = !hasTerminal();
    const hook = execa(program, args, { cwd, buffer, stdin: 'ignore', reject: false, detached });
    using _group = groupOf(hook, stop.signal, detached);
    try {
      for await (const line of hook.iterable()) {
        const event = eventIn(line);
        if (!event || event.stage === 'RequestReceived' || Date.parse(event.stageTimestamp) < since) continue;
        const key = `${event.auditID} ${event.stage}`;
        if (!seen.has(key)) appendFileSync(path, `${line}\n`);
        seen.add(key);
        failure = undefined;
      }
    } catch {
      // The hook's own result says why.
    }
    const { failed, shortMessage, stderr } = await hook;
    failure = failed ? `${shortMessage}\n${lastLines(stderr ?? '', 5)}`.trim() : undefined;
  }

  async function copy(): Promise<void> {
    while (!stop.signal.aborted) {
      await runOnce();
      await sleep(1000, undefined, { signal: stop.signal }).catch(() => {});
    }
  }

  const copying = copy();
  const end = (): Promise<void> => {
    stop.abort();
    return copying;
  };
  await waitFor(
    'the hook auditLog to print a recent audit event',
    () => {
      if (seen.size === 0 && failure !== undefined) throw new Error(`The hook auditLog failed: ${failure}`);
      return seen.size > 0 || notYet('none');
    },
    { limit: 'auditHook', signal },
  ).catch(async (error: unknown) => {
    await end();
    throw error;
  });
  const look = (): Promise<undefined> =>
    failure === undefined ? Promise.resolve(undefined) : Promise.reject(new Error(failure));
  return { probe: { of: 'The hook auditLog', look }, close: end };
}
