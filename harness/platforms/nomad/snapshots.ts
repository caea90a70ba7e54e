import { z } from 'zod';
import type { TimeoutName } from '../../process/timeouts.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import type { Snapshot, Volume } from '../../sdk/volumes.ts';
import { parsed, unexpected } from './api.ts';
import { created, limitFor, newName, nodeFor, POLLING, type NomadCluster } from './cluster.ts';
import { idleJob, Job } from './job.ts';
import { failCall, sendUntilFinal } from './plugin-calls.ts';
import type { Request } from './request.ts';
import { settingsOf } from './volume-spec.ts';

const PATH = 'volumes/snapshot';
const RECORD = '-snapshot';

const takenSchema = z.object({ Snapshots: z.tuple([z.object({ ID: z.string(), IsReady: z.boolean() })]) });
const recordSchema = z.object({ Meta: z.object({ plugin: z.string(), snapshot: z.string() }) });

/** Nomad keeps no record of a snapshot. So that a killed run leaves none, a job that runs nothing is its record. */
export function isSnapshotRecord(job: string): boolean {
  return job.endsWith(RECORD);
}

function secretsOf({ deployment }: NomadCluster, plugin: string): [string, string][] {
  return Object.entries(settingsOf(deployment, plugin).secrets ?? {});
}

function deletion(cluster: NomadCluster, plugin: string, snapshot: string): Request {
  const secrets = secretsOf(cluster, plugin).map((pair) => pair.join('='));
  const headers = secrets.length > 0 ? { 'x-nomad-csi-secrets': secrets.join(',') } : undefined;
  return { method: 'DELETE', path: PATH, query: { plugin_id: plugin, snapshot_id: snapshot }, headers };
}

async function remove(cluster: NomadCluster, plugin: string, snapshot: string, limit: TimeoutName): Promise<void> {
  const request = deletion(cluster, plugin, snapshot);
  const answer = await sendUntilFinal(cluster.api, new Scope(), request, limit);
  if (answer.status !== 200) throw unexpected(request, answer);
}

/** Deletes the snapshot that the job names, and then the job. */
export async function removeRecordedSnapshot(cluster: NomadCluster, job: string): Promise<void> {
  const record = await cluster.api.find(`job/${job}`, recordSchema);
  if (record) await remove(cluster, record.Meta.plugin, record.Meta.snapshot, 'cleanUp');
  await new Job(cluster.api, job).remove();
}

async function keepTrack(cluster: NomadCluster, scope: Scope, { name, of }: Snapshot): Promise<void> {
  const { api, deployment } = cluster;
  const { handle, provider } = created(cluster, name);
  const job = new Job(api, name + RECORD);
  scope.defer(async () => {
    if (cluster.created.has(name)) await remove(cluster, provider.plugin, handle, limitFor([of]));
    await job.remove();
  });
  await job.submit(idleJob(deployment, nodeFor(cluster, [of]), { plugin: provider.plugin, snapshot: handle }));
}

export async function takeSnapshot(cluster: NomadCluster, scope: Scope, volume: Volume): Promise<Snapshot> {
  const source = created(cluster, volume.name);
  const { plugin } = source.provider;
  const unfit = secretsOf(cluster, plugin).find((pair) => /[^ -~]|,/.test(pair.join('')));
  if (unfit) {
    skip(
      `Nomad would be unable to delete the snapshot: it takes the secret ${unfit[0]} in a header, which allows only printable ASCII and no comma.`,
    );
  }
  const snapshot = { name: newName(cluster, scope), of: volume };
  const limit = limitFor([volume]);
  // Nomad adds the volume's secrets.
  const body = { Snapshots: [{ Name: snapshot.name, PluginID: plugin, SourceVolumeID: volume.name }] };
  const request: Request = { method: 'PUT', path: PATH, body };
  // To ask again under the same name is CSI's way to learn whether it is ready.
  const look = async (): Promise<true | NotYet> => {
    const answer = await sendUntilFinal(cluster.api, scope, request, limit);
    if (answer.status !== 200) {
      await failCall(cluster, {
        object: 'snapshot',
        verb: 'create',
        request,
        answer,
        nodes: [nodeFor(cluster, [volume])],
      });
    }
    const [{ ID, IsReady }] = parsed(request, answer, takenSchema).Snapshots;
    if (!cluster.created.has(snapshot.name)) {
      cluster.created.set(snapshot.name, { handle: ID, provider: { ...source.provider } });
      if (!cluster.connection.capabilities.temporary) await keepTrack(cluster, scope, snapshot);
    }
    return IsReady || notYet('it is not ready');
  };
  await scope.waitFor(`a snapshot of ${volume.name} to be ready`, look, { intervalMs: 4 * POLLING.intervalMs, limit });
  return snapshot;
}

export async function deleteSnapshot(cluster: NomadCluster, scope: Scope, { name, of }: Snapshot): Promise<void> {
  const { handle, provider } = created(cluster, name);
  const request = deletion(cluster, provider.plugin, handle);
  const answer = await sendUntilFinal(cluster.api, scope, request, limitFor([of]));
  if (answer.status !== 200) {
    await failCall(cluster, { object: 'snapshot', verb: 'delete', request, answer, nodes: [nodeFor(cluster, [of])] });
  }
  cluster.created.delete(name);
}
