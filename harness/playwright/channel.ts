import { once } from 'node:events';
import { Agent, createServer, request, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { connectionSchema, type Connection, type Machines } from '../sdk/connection.ts';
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

const questionSchema = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('exec'), node: z.string(), command: z.array(z.string()), input: z.string().optional() }),
  z.object({ ask: z.enum(['restartAgent', 'rebootNode', 'stopNode', 'resumeNode', 'agentLog']), node: z.string() }),
  z.object({ ask: z.literal('connection'), isEarly: z.boolean() }),
  z.object({ ask: z.literal('report'), report: checkReportSchema }),
  z.object({ ask: z.literal('abandon'), ids: z.array(z.string()), reason: z.string() }),
  z.object({ ask: z.enum(['decided', 'print', 'log']), text: z.string() }),
  z.object({ ask: z.enum(['blocked', 'upgrade']) }),
]);
type Question = z.infer<typeof questionSchema>;

const replySchema = z.object({
  answer: z.unknown().optional(),
  error: z.string().optional(),
  outcome: z.enum(['skipped', 'unsupported']).optional(),
});
const idsSchema = z.array(z.string());
const upgradeSchema = z.object({ from: z.string(), to: z.string() });
const commandResultSchema = z.object({ exitCode: z.number(), stdout: z.string(), stderr: z.string() });

function answer(command: Command, question: Question): Promise<unknown> {
  switch (question.ask) {
    case 'exec':
      return command.machines.exec(question.node, question.command, question.input);
    case 'connection':
      return command.connection(question.isEarly);
    case 'report':
      return command.report(question.report);
    case 'abandon':
      return command.abandon(question.ids, question.reason);
    case 'decided':
    case 'print':
    case 'log':
      return Promise.resolve(command[question.ask](question.text));
    case 'blocked':
    case 'upgrade':
      return command[question.ask]();
    default:
      return command.machines[question.ask](question.node);
  }
}

export async function serveCommand(socket: string, command: Command): Promise<Disposable> {
  const server = createServer((incoming, response) => {
    void json(incoming)
      .then(async (body) => ({ answer: await answer(command, questionSchema.parse(body)) }))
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

  async function ask(question: Question, agent = shared): Promise<unknown> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ socketPath, method: 'POST', agent }, resolve).on('error', reject).end(JSON.stringify(question));
    });
    const reply = replySchema.parse(await json(response));
    if (reply.error !== undefined)
      throw reply.outcome ? new NoVerdict(reply.outcome, reply.error) : new Error(reply.error);
    return reply.answer;
  }
  async function tell(question: Question): Promise<void> {
    await ask(question);
  }
  const unsent: string[] = [];
  async function sendLog(): Promise<void> {
    if (unsent.length > 0) await tell({ ask: 'log', text: unsent.splice(0).join('\n') });
  }
  return {
    sendLog,
    log(entry) {
      // A command that has gone takes no entries.
      if (unsent.push(entry) === 1) setTimeout(() => void sendLog().catch(() => {}), 250);
    },
    machines: {
      exec: async (node, command, input) => commandResultSchema.parse(await ask({ ask: 'exec', node, command, input })),
      restartAgent: (node) => tell({ ask: 'restartAgent', node }),
      rebootNode: (node) => tell({ ask: 'rebootNode', node }),
      stopNode: (node) => tell({ ask: 'stopNode', node }),
      resumeNode: (node) => tell({ ask: 'resumeNode', node }),
      agentLog: async (node) => z.string().parse(await ask({ ask: 'agentLog', node })),
    },
    connection: async (isEarly) => connectionSchema.parse(await ask({ ask: 'connection', isEarly })),
    report: (report) => tell({ ask: 'report', report }),
    abandon: (ids, reason) => tell({ ask: 'abandon', ids, reason }),
    print: (text) => tell({ ask: 'print', text }),
    async decided(id) {
      const report = checkReportSchema.parse(await ask({ ask: 'decided', text: id }, waiting));
      latest = undefined;
      return report;
    },
    blocked() {
      if (!latest || performance.now() - latest.at > 500) {
        latest = { at: performance.now(), blocked: ask({ ask: 'blocked' }).then((ids) => idsSchema.parse(ids)) };
      }
      return latest.blocked;
    },
    upgrade: async () => upgradeSchema.parse(await ask({ ask: 'upgrade' })),
  };
}
