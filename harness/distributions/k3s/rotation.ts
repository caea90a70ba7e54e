import type { Machines } from '../../sdk/connection.ts';
import { awaitInNode } from '../node-wait.ts';
import type { Infrastructure } from '../infrastructure.ts';
import { newSigningKey } from '../signing-key.ts';

const SERVER = '/var/lib/rancher/k3s/server';
const STAGING = '/run/seatrial-rotation';

/** The key is in the datastore too, and only `rotate-ca` changes it there. A release that lacks the command keeps its key. */
async function rotateSigningKey(infra: Infrastructure): Promise<void> {
  const server = infra.containerOf(infra.controlPlane);
  if (!(await server.output(['k3s', 'certificate', '--help'])).includes('rotate-ca')) return;
  const old = await server.output(['cat', `${SERVER}/tls/service.key`]);
  await server.writeFile(`${STAGING}/tls/service.key`, `${newSigningKey().privateKey}${old}\n`);
  await server.output(['k3s', 'certificate', 'rotate-ca', `--path=${STAGING}`]);
}

/** By k3s's own commands, one server after the other. */
export async function rotateK3sCertificates(
  infra: Infrastructure,
  machines: Pick<Machines, 'restartAgent'>,
): Promise<void> {
  await rotateSigningKey(infra);
  for (const node of infra.nodes.filter(({ role }) => role === 'control-plane')) {
    const server = infra.containerOf(node);
    await server.output(['k3s', 'certificate', 'rotate']);
    await machines.restartAgent(node.name);
    await awaitInNode(infra, node, `the API server of ${node.name} to serve again`, [
      'kubectl',
      'get',
      '--raw=/readyz',
    ]);
  }
}
