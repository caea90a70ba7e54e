import { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from '../../../harness/sdk/connection.ts';
import { Scope } from '../../../harness/sdk/scope.ts';
import { Api } from '../../../harness/platforms/kubernetes/api.ts';
import { issueCertificate } from '../../../harness/platforms/kubernetes/access/signing-request.ts';
import type { Route } from '../../../harness/sdk/control.ts';
import { writeKubeconfig } from '../../shared-controls/kubernetes-front-end.ts';

/** A kubeconfig with a new certificate for the user, who has only the roles that are bound to that name. */
export async function asUser(user: string, connection: Connection, directory: string): Promise<Route> {
  if (connection.platform !== 'kubernetes') throw new Error('This control is for a Kubernetes cluster.');
  const applicant = { user, signerName: 'kubernetes.io/kube-apiserver-client' };
  const { cert, key } = await issueCertificate(new Api(connection.kubeconfig), new Scope(), applicant);
  const config = new KubeConfig();
  config.loadFromFile(connection.kubeconfig);
  const { server, caData } = config.getCurrentCluster() ?? {};
  const credentials = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  const kubeconfig = await writeKubeconfig(directory, { server, 'certificate-authority-data': caData }, credentials);
  return {
    connection: { ...connection, kubeconfig },
    describe: () => [`The kubeconfig's user is ${user}.`],
    [Symbol.asyncDispose]: () => Promise.resolve(),
  };
}
