import { INOTIFY_INSTANCES } from '../containers/host-requirements.ts';
import { together } from '../process/command.ts';
import type { Machines } from '../sdk/connection.ts';
import { skip } from '../sdk/verdict.ts';

const LIMIT_AND_USE =
  'cat /proc/sys/fs/inotify/max_user_instances; ls -l /proc/[0-9]*/fd 2>/dev/null | grep -c :inotify';

/** All nodes share one limit of the kernel. A kubelet that meets it keeps exiting, which says nothing about the cluster. */
export async function requireInotifyForNewNode(machines: Pick<Machines, 'exec'>, nodes: string[]): Promise<void> {
  const answers = await together(nodes.map((node) => machines.exec(node, ['sh', '-c', LIMIT_AND_USE])));
  const numbers = answers.map(({ stdout }) => stdout.split('\n').map(Number));
  const limit = numbers[0]?.[0] ?? Infinity;
  const used = numbers.reduce((sum, [, count = 0]) => sum + count, 0);
  const { forTheMachine, forANewNode, advised } = INOTIFY_INSTANCES;
  if (used + forTheMachine + forANewNode <= limit) return;
  skip(
    `The nodes use ${used} of the machine's ${limit} inotify instances, which leaves too few for another node. Raise the limit: sudo sysctl fs.inotify.max_user_instances=${Math.max(advised, 2 * limit)}`,
  );
}
