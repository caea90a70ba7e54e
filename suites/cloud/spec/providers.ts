import type { CloudLoop, CloudNeed, CloudSource } from '../../../harness/sdk/index.ts';

/** A preset knows more of a request than a user is asked to declare. */
export interface ProviderNeed extends CloudNeed {
  /** It is needed only where this loop runs. */
  loop?: CloudLoop;
  /** An informer of the library makes it, so the pod's own account does in either mode. */
  byInformer?: boolean;
  /** The one ConfigMap that it creates. Where that exists, it is not needed. */
  creates?: string;
}

export interface Provider extends Pick<CloudSource, 'clientName' | 'loops'> {
  needs?: ProviderNeed[] | undefined;
  /** Its program has --authentication-skip-lookup on by default. */
  skipsLookup?: boolean | undefined;
}

function need(verbs: string, resource: string, more: Partial<ProviderNeed> = {}): ProviderNeed {
  return { apiGroups: [''], resources: [resource], verbs: verbs.split(' '), ...more };
}

const ALL_LOOPS: CloudLoop[] = ['node', 'node-lifecycle', 'service', 'route'];
const annotateServices = need('patch', 'services', { loop: 'service' });
const recordEvents = need('create patch', 'events');
const watchNodes = need('list watch', 'nodes', { byInformer: true });

/** What a provider's source says of it, by its --cloud-provider. Requests that only an option brings are left out. */
const KNOWN = new Map<string | undefined, Provider>([
  // pkg/openstack/openstack.go and loadbalancer_service_patcher.go
  ['openstack', { loops: ALL_LOOPS, clientName: 'cloud-controller-manager', needs: [annotateServices, recordEvents] }],
  // pkg/cloudprovider/vsphere/cloud.go: it has load balancers and routes only where NSX-T is configured.
  ['vsphere', { loops: ['node', 'node-lifecycle'] }],
  // pkg/providers/v1/aws.go: its client only asks for the cluster's version, and carries on without it.
  ['aws', { loops: ALL_LOOPS, clientName: 'aws-cloud-provider', needs: [watchNodes] }],
  // providers/gce/gce.go, gce_util.go (finalizers of its own) and gce_clusterid.go (the id in its balancers' names)
  [
    'gce',
    {
      loops: ALL_LOOPS,
      clientName: 'cloud-provider',
      needs: [
        need('patch', 'services/status', { loop: 'service' }),
        recordEvents,
        watchNodes,
        need('list watch', 'configmaps', { loop: 'service', namespace: 'kube-system', resourceNames: ['ingress-uid'] }),
        need('create', 'configmaps', { loop: 'service', namespace: 'kube-system', creates: 'ingress-uid' }),
      ],
    },
  ],
  // pkg/provider/azure.go (it marks a node that is shut down as out of service) and azure_local_services.go
  [
    'azure',
    {
      loops: ALL_LOOPS,
      clientName: 'azure-cloud-provider',
      needs: [
        recordEvents,
        need('get patch', 'nodes', { loop: 'node-lifecycle' }),
        watchNodes,
        need('list watch', 'services', { byInformer: true }),
        need('list watch', 'endpointslices', { apiGroups: ['discovery.k8s.io'], byInformer: true }),
      ],
    },
  ],
  // main.go and hcloud/cloud.go
  ['hcloud', { loops: ALL_LOOPS, clientName: 'hccm-event-broadcaster', needs: [recordEvents, watchNodes] }],
  // cloud-controller-manager/do/cloud.go (no loop starts before it has listed Services), patch.go and loadbalancers.go,
  // and cmd/digitalocean-cloud-controller-manager/main.go beside them
  [
    'digitalocean',
    {
      loops: ['node', 'node-lifecycle', 'service'],
      clientName: 'do-shared-informers',
      skipsLookup: true,
      needs: [need('list watch', 'services'), annotateServices, need('create', 'events', { loop: 'service' })],
    },
  ],
  ['seatrial', { loops: ALL_LOOPS, clientName: 'cloud-controller-manager', needs: [annotateServices] }],
]);

/** These are often run with no --cloud-provider. */
const BY_PROGRAM: [string, RegExp][] = [
  ['digitalocean', /digitalocean-cloud-controller-manager/],
  ['aws', /aws-cloud-controller-manager|provider-aws\/cloud-controller-manager/],
  ['azure', /azure-cloud-controller-manager/],
  ['gce', /cloud-provider-gcp\/cloud-controller-manager/],
];

/** The provider that an image or a program's path stands for. */
export function providerIn(program: string): string | undefined {
  return BY_PROGRAM.find(([, pattern]) => pattern.test(program))?.[0];
}

export function hasPreset(name: string | undefined): boolean {
  return KNOWN.has(name);
}

/** What the user declares stands before what is known. */
export function providerOf(name: string | undefined, declared: Provider): Provider {
  const known = KNOWN.get(name);
  return {
    clientName: declared.clientName ?? known?.clientName,
    needs: declared.needs ?? known?.needs,
    loops: declared.loops ?? known?.loops,
    skipsLookup: known?.skipsLookup,
  };
}
