import type { Fixtures, Route } from '../../../harness/sdk/index.ts';
import { writeKubeconfig } from '../../shared-controls/kubernetes-front-end.ts';
import { issueCertificate } from '../fixtures/certificates.ts';

/** A kubeconfig with a new certificate for the user, who has only the roles that are bound to that name. */
export async function asUser(user: string, fixtures: Fixtures, directory: string): Promise<Route> {
  const { cert, key } = await issueCertificate(fixtures, { user, signerName: 'kubernetes.io/kube-apiserver-client' });
  const { server, caData } = fixtures.kube.config.getCurrentCluster() ?? {};
  const credentials = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  const kubeconfig = await writeKubeconfig(directory, { server, 'certificate-authority-data': caData }, credentials);
  return { connection: { kubeconfig }, describe: () => [`The kubeconfig's user is ${user}.`] };
}
