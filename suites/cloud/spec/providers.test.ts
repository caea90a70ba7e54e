import { expect, it } from 'vitest';
import { permissionText } from '../../../harness/sdk/index.ts';
import { requirementsOf } from '../diagnosis/needs.ts';
import { daemonSet, shipped } from './samples.ts';

function requests(container: object, ...flags: string[]): string[] {
  const spec = shipped([daemonSet({ ...container, args: ['--use-service-account-credentials', ...flags] })]);
  return requirementsOf(spec, spec.credentials, []).map((one) => `${one.who.name} ${permissionText(one.permission)}`);
}

it.each([
  ['gce', 'cloud-provider patch services/status'],
  ['gce', 'cloud-provider create configmaps in kube-system'],
  ['aws', 'ccm get serviceaccounts kube-system/aws-cloud-provider'],
  ['azure', 'azure-cloud-provider patch nodes'],
  ['azure', 'ccm watch endpointslices.discovery.k8s.io'],
  ['hcloud', 'hccm-event-broadcaster create events'],
  ['digitalocean', 'do-shared-informers list services'],
])('%s needs: %s', (provider, request) => {
  expect(requests({}, `--cloud-provider=${provider}`)).toContain(request);
});

it.each([
  [['--cloud-provider=aws'], 'ccm create serviceaccounts/token kube-system/aws-cloud-provider'],
  [['--cloud-provider=gce', '--controllers=*,-service'], 'cloud-provider patch services/status'],
  [['--cloud-provider=digitalocean'], 'ccm get configmaps kube-system/extension-apiserver-authentication'],
])('%s does not need: %s', (flags, request) => {
  expect(requests({}, ...flags)).not.toContain(request);
});

it('knows a provider by its program where no flag names it', () => {
  expect(requests({ command: ['/bin/digitalocean-cloud-controller-manager'] })).toContain(
    'do-shared-informers patch services',
  );
});
