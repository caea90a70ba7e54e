import { containerState, type ContainerState } from '../containers/info.ts';
import type { HealthProbe } from '../process/health-monitor.ts';
import type { Infrastructure, NodeSpec } from './infrastructure.ts';

/** How a node that was started at `startedAt` has stopped, if it has. */
export function whyStopped(
  now: ContainerState | undefined,
  startedAt: string,
  mayBePaused: boolean,
): string | undefined {
  if (now === undefined) return 'its container has been removed';
  const { Running, Paused, StartedAt, ExitCode, OOMKilled } = now;
  // To Podman, a paused container does not run.
  if (!Running && !Paused) return `its container exited with code ${ExitCode}${OOMKilled ? ', out of memory' : ''}`;
  if (StartedAt !== startedAt) return 'its container has been restarted';
  return Paused && !mayBePaused ? 'its container is paused' : undefined;
}

interface NodeProbe extends HealthProbe {
  /** While `reboot` runs the node may be down, and afterwards it has a new start. */
  excusing(node: string, reboot: () => Promise<void>): Promise<void>;
}

const REBOOTING = 'rebooting';

/** Whether the nodes live. `stopped` holds those that the run itself has paused. */
export function nodeProbe({ engine: { address }, nodes }: Infrastructure, stopped: ReadonlySet<string>): NodeProbe {
  const starts = new Map<string, string>();
  async function lookAt({ name: node, container }: NodeSpec): Promise<string | undefined> {
    const [wasStopped, knownStart] = [stopped.has(node), starts.get(node)];
    const now = await containerState(address.host, container);
    // The answer may be from within a reboot that began or ended while it was on its way.
    if (knownStart === REBOOTING || starts.get(node) !== knownStart) return undefined;
    const startedAt = knownStart ?? now?.StartedAt ?? '';
    starts.set(node, startedAt);
    const why = whyStopped(now, startedAt, wasStopped || stopped.has(node));
    return why && `The node ${node} has stopped: ${why}.`;
  }
  return {
    of: `The engine at ${address.host}`,
    look: async () => (await Promise.all(nodes.map(lookAt))).find(Boolean),
    excusing(node, reboot) {
      starts.set(node, REBOOTING);
      return reboot().finally(() => starts.delete(node));
    },
  };
}
