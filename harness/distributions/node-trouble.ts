import { messageOf } from '../process/errors.ts';
import type { Infrastructure } from './infrastructure.ts';

const exitsThatMakeALoop = 3;
/** Under systemd, a kubelet exits a few times while kubeadm is still writing its files. */
const exitsUnderSystemd = 10;

/** A program's last word, in the forms of klog, logrus, cobra, Go's runtime and Nomad. */
const FATAL = /"command failed"|^F\d{4} |level=fatal|^(==> )?Error\b|^panic: |^unknown flag|^flag provided but/;
const ERROR = /^E\d{4} |level=error|\[ERROR\]/;

/** The line that says why a program exited. The last line of all is often its usage, a stack or a shutdown. */
function errorLine(output: string): string {
  // The container runtime puts a time and a stream before each line of a pod.
  const lines = output
    .trim()
    .replaceAll(/^\S+ std(?:out|err) [FP] /gm, '')
    .split('\n');
  const line =
    lines.findLast((one) => FATAL.test(one)) ?? lines.findLast((one) => ERROR.test(one)) ?? lines.at(-1) ?? '';
  // A kubelet that refuses its configuration goes on to print all of it.
  const own = /"command failed" err="(.*?)(?:, path: &TypeMeta.*)?"?$/.exec(line)?.[1] ?? line;
  return own.replace(/^[EF]\d{4} [^\]]*\] /, '').slice(0, 400);
}

/** The error line first, and then both ends of the output. */
function describeExit(output: string): string {
  const lines = output
    .trim()
    .split('\n')
    .map((line) => line.slice(0, 400));
  const ends = lines.length > 10 ? [...lines.slice(0, 4), '…', ...lines.slice(-6)] : lines;
  return [errorLine(output), ...(lines.length > 1 ? ends : [])].join('\n');
}

/** What an agent said last, if `supervise_agent` or systemd has had to start it again and again. */
export function exitLoop(agentLog: string): string | undefined {
  const runs = agentLog.split(/^(?:seatrial: the agent exited|kubelet\.service: Main process exited).*\n/m);
  const enough = agentLog.includes('kubelet.service: ') ? exitsUnderSystemd : exitsThatMakeALoop;
  return runs.length > enough ? describeExit(runs.at(-2) ?? '') : undefined;
}

// The kubelet numbers a container's logs by its restarts.
const READ_LOGS = `tail -n 2000 /var/log/agent.log 2>/dev/null ||
  journalctl --unit kubelet --no-pager --output cat --lines 2000 2>/dev/null
for log in /var/log/pods/kube-system_*-control-plane*_*/*/${exitsThatMakeALoop}.log; do
  [ -s "$log" ] && echo "\${log%/*}" && cat "$log"
done >&2
true`;

/** Says which agent or control-plane component keeps exiting, if one does. Throws if a node itself has stopped. */
export async function crashLoop(infra: Infrastructure, nodes = infra.nodes): Promise<string | undefined> {
  for (const node of nodes) {
    const [{ name }, container] = [node, infra.containerOf(node)];
    const seen = await container.exec(['sh', '-c', READ_LOGS]);
    if (seen.exitCode !== 0) {
      const log = (await container.logs(20).catch(messageOf)).trim();
      throw new Error(`The node ${name} has stopped: ${log === '' ? '' : `${describeExit(log)}\n`}${seen.failure}`);
    }
    const lastOutput = exitLoop(seen.stdout);
    if (lastOutput !== undefined) return `The agent on ${name} keeps exiting: ${lastOutput}`;
    const [, component, log = ''] = /^\/var\/log\/pods\/.*\/(.+)\n([^]*)/.exec(seen.stderr) ?? [];
    if (component !== undefined) return `${component} on ${name} keeps exiting: ${describeExit(log)}`;
  }
  return undefined;
}
