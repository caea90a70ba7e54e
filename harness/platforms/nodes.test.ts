import { expect, test } from 'vitest';
import { Scope } from '../sdk/scope.ts';
import { nodes as kubernetes } from './kubernetes/nodes.ts';
import { nodes as nomad } from './nomad/nodes.ts';

const refuse = () => Promise.reject(new Error('refused'));

test.each(Object.entries({ kubernetes, nomad }))(
  'a new node that is not ready leaves its log on %s',
  async (_, nodes) => {
    const machines = { addNode: async () => 'worker-2', agentLog: async (node) => `the log of ${node}` };
    const connection = { nodes: [{ name: 'worker-1', role: 'worker' }] };
    const scope = new Scope();

    const adding = nodes({ api: { get: refuse, findClient: refuse }, connection, machines }, scope).add();

    await expect(adding).rejects.toThrow('refused');
    expect([...(await scope.evidence(false))]).toEqual([['agent-worker-2.log', 'the log of worker-2']]);
  },
);
