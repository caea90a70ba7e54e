import { messageOf } from '../process/errors.ts';
import type { Infrastructure } from './infrastructure.ts';

const exitsThatMakeALoop = 3;

/** The reason for an exit is at the start of the output (a bad flag, then the usage) or at its end. */
function bothEnds(text: string): string {
  const lines = text
    .trim()
    .split('\n')
    .map((line) => line.slice(0, 400));
  return (lines.length > 10 ? [...lines.slice(0, 4), '…', ...lines.slice(-6)] : lines).join('\n');
}

/** The last output of an agent that `supervise_agent` has had to start again and again. */
export function exitLoop(agentLog: string): string | undefined {
  const runs = agentLog.split(/^seatrial: the agent exited.*\n/m);
  return runs.length > exitsThatMakeALoop ? bothEnds(runs.at(-2) ?? '') : undefined;
}

// The kubelet numbers a container's logs by its restarts.
const lookAround = `tail -n 2000 /var/log/agent.log 2>/dev/null
for log in /var/log/pods/kube-system_*-control-plane*_*/*/${exitsThatMakeALoop}.log; do
  [ -s "$log" ] && echo "\${log%/*}" && cat "$log"
done >&2
true`;

/** Says which agent or control-plane component keeps exiting, if one does. Throws if a node itself has stopped. */
export async function crashLoop(infra: Infrastructure, nodes = infra.nodes): Promise<string | undefined> {
  for (const node of nodes) {
    const [{ name }, container] = [node, infra.containerOf(node)];
    const seen = await container.exec(['sh', '-c', lookAround]);
    if (seen.exitCode !== 0) {
      const log = await container.logs(10).catch(messageOf);
      throw new Error(`The node ${name} has stopped: ${seen.failure}\n${log}`.trimEnd());
    }
    const lastOutput = exitLoop(seen.stdout);
    if (lastOutput !== undefined) return `The agent on ${name} keeps exiting:\n${lastOutput}`;
    const [, component, log = ''] = /^\/var\/log\/pods\/.*\/(.+)\n([^]*)/.exec(seen.stderr) ?? [];
    if (component !== undefined) return `${component} keeps exiting:\n${bothEnds(log)}`;
  }
  return undefined;
}
