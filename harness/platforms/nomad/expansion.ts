import semver from 'semver';
import type { Scope } from '../../sdk/scope.ts';
import { fail, unsupported } from '../../sdk/verdict.ts';
import type { Volume } from '../../sdk/volumes.ts';
import { created, limitFor, nodeFor, type NomadCluster } from './cluster.ts';
import { claimsOn, volumeSchema } from './objects.ts';
import { failCall, sendUntilFinal } from './plugin-calls.ts';
import type { Request } from './request.ts';
import { volumePath, volumeSpec } from './volume-spec.ts';

/** Earlier releases show a plugin's capability, and never use it. */
const FIRST_TO_EXPAND = '1.6.3';

export function expands(version: string): boolean {
  return semver.gte(semver.coerce(version) ?? FIRST_TO_EXPAND, FIRST_TO_EXPAND);
}

/** Nomad expands a volume that is created again with a larger size. It answers after each node that has it mounted. */
export async function expand(cluster: NomadCluster, scope: Scope, volume: Volume, bytes: number): Promise<void> {
  const { api, connection } = cluster;
  if (!expands(connection.version)) unsupported(`Nomad ${connection.version} does not expand volumes.`);
  const { provider } = created(cluster, volume.name);
  const path = volumePath(volume.name);
  const wasInUse = claimsOn(await api.read(path, volumeSchema)).length > 0;
  // Nomad stores absent mount options as empty ones, and would refuse their absence as a change to a volume in use.
  const body = { Volumes: [{ MountOptions: {}, ...volumeSpec(volume, api.namespace, { ...provider, bytes }) }] };
  const request: Request = { method: 'PUT', path: `${path}/create`, body };
  const answer = await sendUntilFinal(api, scope, request, limitFor([volume]));
  if (answer.status !== 200) {
    if (answer.text.includes('expand is not implemented')) unsupported(`${provider.plugin} declares no expansion.`);
    // Nomad does not show whether a plugin expands volumes that are in use.
    if (wasInUse && /unable to expand.*(FailedPrecondition|offline|in[- ]use|attached)/is.test(answer.text)) {
      unsupported(`its plugin does not expand a volume that is in use: ${answer.text}`);
    }
    await failCall(cluster, { object: 'volume', verb: 'expand', request, answer, nodes: [nodeFor(cluster, [volume])] });
  }
  const { Capacity } = await api.read(path, volumeSchema);
  if (Capacity < bytes) {
    const summary = 'Nomad accepted a larger size, and the volume did not get it.';
    fail({ key: 'volume: not expanded', summary, facts: { asked: `${bytes} bytes`, capacity: `${Capacity} bytes` } });
  }
  provider.bytes = Capacity;
}
