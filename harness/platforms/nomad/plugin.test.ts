import { expect, test } from 'vitest';
import { plainDriver } from '../../sdk/deployment.ts';
import { Scope } from '../../sdk/scope.ts';
import { RunningPlugin } from './plugin.ts';

const TOO_LATE = 'Error: CSI plugin failed to register: failed to probe plugin: rpc error: code = DeadlineExceeded';

/** The plugin's first `failures` allocations fail with the message. Each submission replaces the last one. */
async function submissionsUntilHealthy(failures, DisplayMessage) {
  const submitted = [];
  const allocation = (index) => ({
    ID: `allocation-${index}`,
    NodeName: 'worker',
    DesiredStatus: index === submitted.length ? 'run' : 'stop',
    ClientStatus: index < failures ? 'failed' : 'running',
    TaskStates: { plugin: { Events: index < failures ? [{ Type: 'Plugin became unhealthy', DisplayMessage }] : [] } },
  });
  const job = {
    id: 'run-plugin-witness',
    keepEvidence() {},
    evaluations: async () => [],
    allocations: async () => Array.from({ length: submitted.length + 1 }, (_, index) => allocation(index)),
    submit: async ({ TaskGroups }) => void submitted.push(TaskGroups[0].Meta.replaces),
  };
  const instances = () => ({ worker: { Healthy: true, AllocID: `allocation-${submitted.length}` } });
  const cluster = {
    prefix: 'run',
    deployment: { images: { witness: 'witness' } },
    connection: { nodes: [], sharedDirectory: '/shared', capabilities: { exclusive: true } },
    api: {
      find: async () => ({ Nodes: instances(), Controllers: instances() }),
      client: async () => ({ Status: 'ready', SchedulingEligibility: 'eligible' }),
    },
  };
  await new RunningPlugin(cluster, new Scope(), plainDriver('witness', 'worker'), job).healthy();
  return submitted;
}

test('a plugin that told Nomad its name too late is replaced', async () => {
  expect(await submissionsUntilHealthy(1, TOO_LATE)).toEqual(['allocation-0']);
});

test('one that keeps doing so, or fails for another reason, is not', async () => {
  await expect(submissionsUntilHealthy(9, TOO_LATE)).rejects.toThrow('and it ended');
  await expect(submissionsUntilHealthy(1, 'Error: no socket')).rejects.toMatchObject({
    findings: [{ key: 'task failed: plugin: Plugin became unhealthy' }],
  });
});
