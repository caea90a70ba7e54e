import type { Node } from './real-nodes.ts';

interface Traits {
  /** `InternalIP 10.0.0.1`. */
  addresses?: string[];
  providerID?: string;
  taints?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ready?: string;
}

export function sampleNode(name: string, traits: Traits = {}): Node {
  const { addresses = [], providerID, taints = [], labels, annotations, ready = 'True' } = traits;
  return {
    metadata: { name, labels, annotations, creationTimestamp: '2026-01-01T00:00:00Z' },
    spec: { providerID, taints: taints.map((key) => ({ key, effect: 'NoSchedule' })) },
    status: {
      conditions: [{ type: 'Ready', status: ready }],
      addresses: addresses.map((one) => one.split(' ')).map(([type = '', address = '']) => ({ type, address })),
    },
  };
}
