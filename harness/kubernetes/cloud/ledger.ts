import type { V1ConfigMap } from '@kubernetes/client-node';
import { z } from 'zod';

const ledgerSchema = z.object({
  balancers: z.record(z.string(), z.object({ id: z.string(), address: z.string(), ports: z.array(z.number()) })),
  /** Node names by destination. */
  routes: z.record(z.string(), z.string()),
  refusals: z.array(z.string()),
  metrics: z.object({ authorized: z.number(), anonymous: z.number() }).optional(),
});

/** What fixtures/programs/cmd/cloud-controller reports of its cloud, and of the requests that it was refused. */
export type Ledger = z.infer<typeof ledgerSchema>;

/** It is empty until the controller has started. */
export function ledgerIn(configMap: V1ConfigMap | undefined): Ledger {
  const text = configMap?.data?.['ledger'];
  return text === undefined ? { balancers: {}, routes: {}, refusals: [] } : ledgerSchema.parse(JSON.parse(text));
}
