import { KeyObject, randomUUID, webcrypto } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { Agent, type RequestOptions } from 'node:https';
import { join } from 'node:path';
import type { Fixtures, KeyPair, Route } from '../../harness/sdk/index.ts';
import { FrontEnd, type Behaviour, type Forwarding } from './front-end.ts';

export interface KubernetesBehaviour extends Behaviour {
  dropsImpersonation?: boolean;
  /** Its tokens then come from a credential plugin, which does not say when they expire. */
  tokensLastMs?: number;
}

export async function loopbackCertificate(): Promise<KeyPair> {
  // Loaded late: `list` loads every control.
  const { SubjectAlternativeNameExtension, X509CertificateGenerator } = await import('@peculiar/x509');
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const names = new SubjectAlternativeNameExtension([{ type: 'ip', value: '127.0.0.1' }]);
  const parts = { name: 'CN=front end', keys, signingAlgorithm: algorithm, extensions: [names] };
  return {
    cert: (await X509CertificateGenerator.createSelfSigned(parts)).toString('pem'),
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** A token is the front end's secret and the time at which it expires. */
const PLUGIN = `
const token = process.env.FRONT_END_SECRET + ':' + (Date.now() + Number(process.argv[1]));
console.log(JSON.stringify({ apiVersion: 'client.authentication.k8s.io/v1', kind: 'ExecCredential', status: { token } }));`;

function userOf(secret: string, { tokensLastMs }: KubernetesBehaviour): object {
  if (tokensLastMs === undefined) return { token: `${secret}:Infinity` };
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: process.execPath,
    args: ['--eval', PLUGIN, String(tokensLastMs)],
    env: [{ name: 'FRONT_END_SECRET', value: secret }],
    interactiveMode: 'Never',
  };
  return { exec };
}

export async function writeKubeconfig(directory: string, cluster: object, user: object): Promise<string> {
  const name = 'control';
  const path = join(directory, 'control.kubeconfig');
  const contexts = [{ name, context: { cluster: name, user: name } }];
  const document = { 'current-context': name, contexts, clusters: [{ name, cluster }], users: [{ name, user }] };
  await writeFile(path, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...document }), { mode: 0o600 });
  return path;
}

/**
 * As the front ends of management planes do, it ends TLS and turns its own tokens into the administrator. Any other
 * request goes on with the credentials in its headers, so no client certificate arrives.
 */
export async function behindFrontEnd(
  { kube: { config } }: Fixtures,
  directory: string,
  behaviour: KubernetesBehaviour,
): Promise<Route> {
  const direct: RequestOptions = {};
  await config.applyToHTTPSOptions(direct);
  const { ca, cert, key } = direct;
  const administrator = new Agent({ keepAlive: true, ca, cert, key });
  const nobody = new Agent({ keepAlive: true, ca });
  const secret = randomUUID();

  function forward(received: NodeJS.Dict<string[]>): Forwarding {
    const { authorization = [], ...others } = received;
    const [bearer, expiry] = authorization.join().split(':');
    if (bearer !== `Bearer ${secret}`) return { headers: received, agent: nobody };
    if (Number(expiry) < Date.now()) return 401;
    if (!behaviour.dropsImpersonation || !others['impersonate-user']) return { headers: others, agent: administrator };
    front.count('dropped impersonation');
    const kept = Object.entries(others).filter(([name]) => !name.startsWith('impersonate-'));
    return { headers: Object.fromEntries(kept), agent: administrator };
  }

  const tls = await loopbackCertificate();
  const front = await FrontEnd.start({
    ...behaviour,
    upstream: config.getCurrentCluster()?.server ?? '',
    tls,
    forward,
  });
  const cluster = { server: front.address, 'certificate-authority-data': btoa(tls.cert) };
  return {
    connection: { kubeconfig: await writeKubeconfig(directory, cluster, userOf(secret, behaviour)) },
    describe: () => [front.describe()],
    async close() {
      await front[Symbol.asyncDispose]();
      for (const agent of [administrator, nobody]) agent.destroy();
    },
  };
}
