import { once } from 'node:events';
import { Agent, createServer, request, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { Machines } from '../sdk/connection.ts';
import type { Upgrade } from '../sdk/fixtures.ts';
import { NoVerdict } from '../sdk/verdict.ts';
import type { LogWriter } from '../process/debug-log.ts';
import { checkResultSchema, type CheckResult } from '../report/results.ts';

/** What a worker can ask of the command that started it. The command owns the cluster, since workers get replaced. */
export interface Command {
  machines: Machines;
  report(result: CheckResult): Promise<void>;
  /** The checks that depend on one that has failed. */
  blocked(): Promise<string[]>;
  upgrade(): Promise<Upgrade>;
  /** Only the command knows all the secrets that an entry must be cleared of. */
  log: LogWriter;
}

const questionSchema = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('exec'), node: z.string(), command: z.array(z.string()), input: z.string().optional() }),
  z.object({ ask: z.enum(['restartAgent', 'stopNode', 'resumeNode', 'agentLog']), node: z.string() }),
  z.object({ ask: z.literal('report'), result: checkResultSchema }),
  z.object({ ask: z.literal('log'), entries: z.string() }),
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
    case 'report':
      return command.report(question.result);
    case 'log':
      return Promise.resolve(command.log(question.entries));
    case 'blocked':
    case 'upgrade':
      return command[question.ask]();
    default:
      return command.machines[question.ask](question.node);
  }
}

export async function serveWorkers(socket: string, command: Command): Promise<Disposable> {
  const server = createServer((incoming, response) => {
    void json(incoming)
      .then(async (body) => ({ answer: await answer(command, questionSchema.parse(body)) }))
      .catch((error: unknown) => ({
        error: error instanceof Error ? error.message : String(error),
        outcome: error instanceof NoVerdict ? error.outcome : undefined,
      }))
      .then((reply) => response.end(JSON.stringify(reply)));
  });
  await once(server.listen(socket), 'listening');
  return { [Symbol.dispose]: () => server.close().closeAllConnections() };
}

export function connectToCommand(socketPath: string): Command {
  // A Unix socket refuses a connection at once when its backlog is full, as it is while the command waits for a core.
  const agent = new Agent({ maxSockets: 48 });
  // Every wait of every check asks this once a second.
  let latest: { at: number; blocked: Promise<string[]> } | undefined;

  async function ask(question: Question): Promise<unknown> {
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
    if (unsent.length > 0) await tell({ ask: 'log', entries: unsent.splice(0).join('\n') });
  }
  return {
    log(entry) {
      // A command that has gone takes no entries.
      if (unsent.push(entry) === 1) setTimeout(() => void sendLog().catch(() => {}), 250);
    },
    machines: {
      exec: async (node, command, input) => commandResultSchema.parse(await ask({ ask: 'exec', node, command, input })),
      restartAgent: (node) => tell({ ask: 'restartAgent', node }),
      stopNode: (node) => tell({ ask: 'stopNode', node }),
      resumeNode: (node) => tell({ ask: 'resumeNode', node }),
      agentLog: async (node) => z.string().parse(await ask({ ask: 'agentLog', node })),
    },
    async report(result) {
      await sendLog();
      await tell({ ask: 'report', result });
      latest = undefined;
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
