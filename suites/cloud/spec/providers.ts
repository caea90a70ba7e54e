import type { CloudSource } from '../../../harness/sdk/index.ts';

export type Provider = Pick<CloudSource, 'clientName' | 'needs' | 'loops'>;

const annotateServices = { apiGroups: [''], resources: ['services'], verbs: ['patch'] };

/** What a provider's source says of it, by its --cloud-provider. */
const KNOWN = new Map<string | undefined, Provider>([
  // pkg/openstack/openstack.go and loadbalancer_service_patcher.go
  [
    'openstack',
    {
      clientName: 'cloud-controller-manager',
      needs: [annotateServices, { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] }],
    },
  ],
  // pkg/cloudprovider/vsphere/cloud.go: it has load balancers and routes only where NSX-T is configured.
  ['vsphere', { loops: ['node', 'node-lifecycle'] }],
  ['seatrial', { clientName: 'cloud-controller-manager', needs: [annotateServices] }],
]);

/** What the user declares stands before what is known. */
export function providerOf(name: string | undefined, declared: Provider): Provider {
  const known = KNOWN.get(name);
  return {
    clientName: declared.clientName ?? known?.clientName,
    needs: declared.needs ?? known?.needs,
    loops: declared.loops ?? known?.loops,
  };
}
