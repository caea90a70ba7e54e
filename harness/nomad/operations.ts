import type { Operation } from '../checks/acl.ts';
import { driverFor, driverName, imageOf } from '../checks/deployment.ts';
import { inOrderOfUse } from '../checks/nodes.ts';
import type { Answer, Request } from '../checks/nomad-agent.ts';
import type { Scope } from '../checks/scope.ts';
import type { Volume } from '../checks/volumes.ts';
import { NomadHostVolumes } from './host-volumes.ts';
import { Job, type JobSpec } from './job.ts';
import { pluginJob } from './plugin-job.ts';
import { SOME_HOST_VOLUME } from './policy-rules.ts';
import { probeJob } from './probe-job.ts';
import { newName, type NomadSite } from './site.ts';
import { groupVolume, ourProvider, volumePath, volumeSpec, type GroupVolume } from './volume-spec.ts';
import { NomadVolumes } from './volumes.ts';

/** A request whose objects are in place, so that only its caller's rights decide its answer. */
export interface Arranged {
  request: Request;
  /** Judged by the effect where there is one, as the administrator sees it, and not by the status. */
  succeeded(answer: Answer): boolean | Promise<boolean>;
  /** An error that Nomad gives only after it has accepted the caller's rights. */
  laterError?: string;
}

const WITNESS = { driver: 'witness' } as const;

/** `own` is the namespace of the caller's policy. */
export function operations(site: NomadSite, scope: Scope, own: string): Record<Operation, () => Promise<Arranged>> {
  const { api, deployment } = site;
  const volumes = new NomadVolumes(site, scope);
  const hostVolumes = new NomadHostVolumes(site, scope);
  const driver = driverFor(deployment, WITNESS.driver);
  const node = inOrderOfUse(site.connection.nodes).first;

  const specOf = (name: string): object => volumeSpec({ name, request: WITNESS }, api.namespace, ourProvider(driver));
  const showing = (name: string, path: string, query: Record<string, string> = {}): Arranged => ({
    request: { method: 'GET', path, query },
    succeeded: ({ status, text }) => status === 200 && text.includes(`"${name}"`),
  });
  const making = (path: string, request: Request): Arranged => ({ request, succeeded: () => api.exists(path) });
  const removing = (path: string, suffix = ''): Arranged => ({
    request: { method: 'DELETE', path: path + suffix },
    succeeded: async () => !(await api.exists(path)),
  });
  const withVolume = (arrange: (volume: Volume) => Arranged | Promise<Arranged>) => async () =>
    arrange(await volumes.create(WITNESS));
  const withPlugin = (arrange: (name: string) => Arranged) => async () => {
    await volumes.registered(WITNESS.driver);
    return arrange(driverName(driver));
  };

  const creation = async (query: Record<string, string> = {}): Promise<Arranged> => {
    await volumes.registered(WITNESS.driver);
    const name = newName(site, scope);
    volumes.removeAtTheEnd({ name, request: WITNESS });
    const body = { Volumes: [specOf(name)] };
    return making(volumePath(name), { method: 'PUT', path: `${volumePath(name)}/create`, query, body });
  };
  /** A second name for the volume's storage. */
  const registration = (volume: Volume, query: Record<string, string> = {}): Arranged => {
    const name = newName(site, scope);
    const path = volumePath(name);
    scope.defer(async () => (await api.exists(path)) && api.remove(path));
    const body = { Volumes: [{ ...specOf(name), ExternalID: volumes.handle(volume) }] };
    return making(path, { method: 'PUT', path, query, body });
  };
  /** With a count of zero: the right is checked at submission, and nothing needs to run. */
  const submission = async (spec: JobSpec): Promise<Arranged> => {
    const job = new Job(api, newName(site, scope));
    scope.defer(() => job.remove());
    const TaskGroups = spec.TaskGroups.map((group) => ({ ...group, Count: 0 }));
    return making(`job/${job.id}`, await job.submission({ ...spec, TaskGroups }));
  };
  const mounting = (data: GroupVolume): Promise<Arranged> =>
    submission(probeJob(imageOf(deployment, 'probe'), { node, volumes: { data }, steps: {}, user: 0 }));
  const hostVolumeCreation = async (verb: 'create' | 'register'): Promise<Arranged> => {
    const { path } = await hostVolumes.create();
    const name = newName(site, scope);
    return {
      request: await hostVolumes.request(verb, name, verb === 'create' ? { PluginID: 'mkdir' } : { HostPath: path }),
      succeeded: async () => (await hostVolumes.find(name)) !== undefined,
    };
  };

  return {
    'list plugins': withPlugin((name) => showing(name, 'plugins', { type: 'csi' })),
    'read a plugin': withPlugin((name) => showing(name, `plugin/csi/${name}`)),
    'run a plugin': () => submission(pluginJob(deployment, { ...driver, id: newName(site, scope) }, '/unused')),
    'list volumes': withVolume(({ name }) => showing(name, 'volumes', { type: 'csi' })),
    'list the volumes of every namespace': withVolume(({ name }) =>
      showing(name, 'volumes', { type: 'csi', namespace: '*' }),
    ),
    'read a volume': withVolume(({ name }) => showing(name, volumePath(name))),
    'create a volume': () => creation(),
    'create a volume by way of its own namespace': () => creation({ namespace: own }),
    'register a volume': withVolume((volume) => registration(volume)),
    'register a volume by way of its own namespace': withVolume((volume) => registration(volume, { namespace: own })),
    'deregister a volume': withVolume(async (volume) => {
      const { request } = registration(volume);
      await api.require(request);
      return removing(request.path);
    }),
    'delete a volume': withVolume(({ name }) => removing(volumePath(name), '/delete')),
    'detach a volume': withVolume(async ({ name }) => ({
      request: { method: 'DELETE', path: `${volumePath(name)}/detach`, query: { node: (await api.client(node)).ID } },
      succeeded: ({ status }) => status === 200,
      // Some releases answer every detach so: they look up an allocation that the request cannot name.
      laterError: 'Unknown allocation',
    })),
    'mount a volume': withVolume((volume) => mounting(groupVolume({ volume }))),
    'mount a host volume': () => mounting({ Type: 'host', Source: SOME_HOST_VOLUME }),
    'mount a host volume read-only': () => mounting({ Type: 'host', Source: SOME_HOST_VOLUME, ReadOnly: true }),
    'list dynamic host volumes': async () => showing((await hostVolumes.create()).id, 'volumes', { type: 'host' }),
    'read a dynamic host volume': async () => {
      const { id } = await hostVolumes.create();
      return showing(id, `volume/host/${id}`);
    },
    'create a dynamic host volume': () => hostVolumeCreation('create'),
    'register a dynamic host volume': () => hostVolumeCreation('register'),
    'delete a dynamic host volume': async () => removing(`volume/host/${(await hostVolumes.create()).id}`),
  };
}
