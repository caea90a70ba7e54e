import { once } from 'node:events';
import { Agent, createServer, request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Connection, Machines } from '../sdk/connection.ts';
import type { Upgrade } from '../sdk/fixtures.ts';
import { NoVerdict } from '../sdk/verdict.ts';
import type { LogWriter } from '../process/debug-log.ts';
import { messageOf } from '../process/errors.ts';
import { checkResultSchema } from '../report/results.ts';

/** The name of the attachment in which a check's step hands its result and evidence to our reporter. */
export const RESULT_ATTACHMENT = 'seatrial-result';

export const checkReportSchema = z.object({
  result: checkResultSchema,
  /** The files' names and texts. */
  evidence: z.array(z.tuple([z.string(), z.string()])),
});
export type CheckReport = z.infer<typeof checkReportSchema>;

/** What Playwright's processes can ask of the command. The command owns the cluster, since workers get replaced. */
export interface Command {
  machines: Machines;
  /** Unless `isEarly`, it first waits for the upgrade, if the cluster gets one. */
  connection(isEarly: boolean): Promise<Connection>;
  upgrade(): Promise<Upgrade>;
  /** The checks that depend on one that has failed. */
  blocked(): Promise<string[]>;
  /** Takes what a check observed. */
  report(report: CheckReport): Promise<void>;
  /** Those of these checks that have no result will get none. */
  abandon(ids: string[], reason: string): Promise<void>;
  /** Waits until the check's outcome is decided. The answer is redacted. */
  decided(id: string): Promise<CheckReport>;
  /** Takes what the checks print. */
  print(text: string): Promise<void>;
  log: LogWriter;
}

/** The methods that cross the socket. Both ends are this module, so their arguments and answers need no schema. */
type Methods = Machines & Omit<Command, 'machines'>;

export async function serveCommand(socket: string, command: Command): Promise<Disposable> {
  const server = createServer((incoming, response) => {
    const name = incoming.url?.slice(1) ?? '';
    const owner = name in command ? command : command.machines;
    void text(incoming)
      .then(async (body) => {
        // JSON has turned each absent argument into null.
        const args = z
          .array(z.unknown())
          .parse(JSON.parse(body))
          .map((argument) => argument ?? undefined);
        return { answer: await Reflect.apply(Reflect.get(owner, name), owner, args) };
      })
      .catch((error: unknown) => ({
        error: messageOf(error),
        outcome: error instanceof NoVerdict ? error.outcome : undefined,
      }))
      .then((reply) => response.end(JSON.stringify(reply)));
  });
  await once(server.listen(socket), 'listening');
  return { [Symbol.dispose]: () => server.close().closeAllConnections() };
}

/** Entries of the log are sent in batches. `sendLog` sends the last one, before a process ends. */
export function connectToCommand(socketPath: string): Command & { sendLog(): Promise<void> } {
  // A Unix socket refuses a connection at once when its backlog is full, as it is while the command waits for a core.
  const shared = new Agent({ maxSockets: 48 });
  // Checks that wait for another's outcome must not take the sockets that it needs to end.
  const waiting = new Agent({ maxSockets: 16 });
  // Every wait of every check asks this once a second.
  let latest: { at: number; blocked: Promise<string[]> } | undefined;

  function remote<Name extends keyof Methods>(
    name: Name,
    agent = shared,
  ): (...args: Parameters<Methods[Name]>) => Promise<Awaited<ReturnType<Methods[Name]>>> {
    return async (...args) => {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request({ socketPath, path: `/${name}`, method: 'POST', agent }, resolve)
          .on('error', reject)
          .end(JSON.stringify(args));
      });
      const { answer, error, outcome } = JSON.parse(await text(response));
      if (error !== undefined) throw outcome ? new NoVerdict(outcome, error) : new Error(error);
      return answer;
    };
  }
  const unsent: string[] = [];
  async function sendLog(): Promise<void> {
    if (unsent.length > 0) await remote('log')(unsent.splice(0).join('\n'));
  }
  return {
    sendLog,
    log(entry) {
      // A command that has gone takes no entries.
      if (unsent.push(entry) === 1) setTimeout(() => void sendLog().catch(() => {}), 250);
    },
    machines: {
      exec: remote('exec'),
      restartAgent: remote('restartAgent'),
      rebootNode: remote('rebootNode'),
      addNode: remote('addNode'),
      removeAddedNodes: remote('removeAddedNodes'),
      prepareRejoin: remote('prepareRejoin'),
      rejoinNode: remote('rejoinNode'),
      rotateCertificates: remote('rotateCertificates'),
      stopNode: remote('stopNode'),
      resumeNode: remote('resumeNode'),
      agentLog: remote('agentLog'),
    },
    connection: remote('connection'),
    upgrade: remote('upgrade'),
    report: remote('report'),
    abandon: remote('abandon'),
    print: remote('print'),
    decided: (id) => remote('decided', waiting)(id).finally(() => (latest = undefined)),
    blocked() {
      if (!latest || performance.now() - latest.at > 500)
        latest = { at: performance.now(), blocked: remote('blocked')() };
      return latest.blocked;
    },
  };
}
