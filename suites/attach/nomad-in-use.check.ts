import { check, describeAnswer, failOn, succeeded } from '../../harness/sdk/index.ts';
import type { Check, Fixtures, NomadRequest, Step, Volume } from '../../harness/sdk/index.ts';
import { CONTENT, FILE } from './data.ts';
import { quotesThePlugin, removalFindings, requireRefusedAsInUse, type Removal } from './nomad-removal.ts';
import { VOLUMES_WORK } from './prerequisites.ts';

/** A volume, and how its removal is asked for. */
interface Subject {
  kind: string;
  volume: Volume | { hostVolume: string };
  /** Of Nomad's record. */
  path: string;
  requests: NomadRequest[];
}

const HOST_VOLUMES_WORK = ['ownership/dynamic-host-volume-gets-its-owner'];

const plainAndForced = (path: string): NomadRequest[] => [
  { method: 'DELETE', path },
  { method: 'DELETE', path, query: { force: 'true' } },
];

async function csiVolumes(fixtures: Fixtures, requestsFor: (path: string) => NomadRequest[]): Promise<Subject[]> {
  const { volumes, jobs, nodes } = fixtures;
  const subject = (kind: string, volume: Volume): Subject => {
    const path = `volume/csi/${volume.name}`;
    return { kind, volume, path, requests: requestsFor(path) };
  };
  const plain = subject('CSI volume', await volumes.create({ driver: 'witness' }));
  // There it would upset the check of the node's volume limit.
  if (jobs.perAllocationNode() === nodes.first) return [plain];
  return [plain, ...(await jobs.createPerAllocation(1)).map((volume) => subject('per_alloc CSI volume', volume))];
}

async function hostVolume({ hostVolumes }: Fixtures, kind: string, name: string): Promise<Subject> {
  const volume = await hostVolumes.create(undefined, name);
  const path = `volume/host/${volume.id}`;
  return { kind, volume, path, requests: plainAndForced(path) };
}

async function askToRemove(
  { nomad, volumes, cluster }: Fixtures,
  { volume, path, requests }: Subject,
): Promise<Omit<Removal, 'verb' | 'kind' | 'read'>> {
  const [answers, exchanges]: [Removal['answers'], string[]] = [[], []];
  for (const request of requests) {
    const answer = await nomad.send(request);
    answers.push(answer);
    exchanges.push(describeAnswer(request, answer));
    if (answer.status === 200) break;
  }
  const calls = 'request' in volume && cluster.capabilities.exec ? await volumes.calls(volume) : [];
  const reachedPlugin = calls.some(({ method }) => method === 'DeleteVolume') || answers.some(quotesThePlugin);
  return { answers, exchanges, reachedPlugin, isKept: (await nomad.get(path)) !== undefined };
}

/** An allocation writes to the volumes, holds them while their removal is asked for, and then reads them. */
async function requireKept(
  fixtures: Fixtures,
  verb: Removal['verb'],
  subjects: Subject[],
  node?: string,
): Promise<string> {
  const mounted = subjects.map((subject, index) => ({ ...subject, mount: `data${index}` }));
  const steps = (step: (path: string) => Step): Record<string, Step> =>
    Object.fromEntries(mounted.map(({ mount }) => [mount, step(`${mount}/${FILE}`)]));
  const holder = await fixtures.jobs.hold({
    mounts: Object.fromEntries(mounted.map(({ mount, volume }) => [mount, volume])),
    before: steps((path) => ({ op: 'write', path, content: CONTENT })),
    after: steps((path) => ({ op: 'read', path })),
    node,
  });
  for (const { mount } of mounted) succeeded(holder.before, mount);

  const asked = await Promise.all(mounted.map(async (one) => ({ ...one, ...(await askToRemove(fixtures, one)) })));

  const report = await holder.finish();
  const removals = asked.map((one): Removal => ({ ...one, verb, read: report.result(one.mount) }));
  failOn(removals.flatMap(removalFindings));
  removals.forEach(requireRefusedAsInUse);
  const kinds = subjects.map(({ kind }) => `a ${kind}`).join(' and ');
  return `Nomad refused to ${verb} ${kinds} as in use, and the allocation still read what it had written.`;
}

const csiDeletion = check(
  {
    id: 'attach/volume-in-use-cannot-be-deleted',
    title: 'Nomad refuses to delete a CSI volume that an allocation has mounted, and does not ask its plugin to',
    why: 'Not every plugin can tell that a volume is mounted, so one command would destroy the data of a running job.',
    fix: 'Stop the job before you delete its volume.',
    reference: 'https://github.com/hashicorp/nomad/pull/26240',
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The servers look at the claims before they call the plugin, or do not: no setting has a say.',
  },
  async (fixtures) => {
    const subjects = await csiVolumes(fixtures, (path) => [{ method: 'DELETE', path: `${path}/delete` }]);
    return requireKept(fixtures, 'delete', subjects, fixtures.jobs.perAllocationNode());
  },
);

const csiDeregistration = check(
  {
    id: 'attach/volume-in-use-cannot-be-deregistered',
    title: 'Nomad refuses to deregister a CSI volume that an allocation has mounted, even with force',
    why: 'With its claims forgotten, the volume is never detached, and can be registered and given to a second writer.',
    fix: 'Stop the job before you deregister its volume.',
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The servers keep a volume that a running allocation claims, and no setting turns that off.',
  },
  async (fixtures) => {
    const subjects = await csiVolumes(fixtures, plainAndForced);
    return requireKept(fixtures, 'deregister', subjects, fixtures.jobs.perAllocationNode());
  },
);

const hostDeletion = check(
  {
    id: 'attach/host-volume-in-use-cannot-be-deleted',
    title: 'Nomad refuses to delete a dynamic host volume that an allocation has mounted, even with force',
    why: "The plugin would remove the directory under a running job, with all of the job's data.",
    fix: 'Stop the job before you delete its volume.',
    needs: ['nomad', 'probe'],
    dependsOn: HOST_VOLUMES_WORK,
    onlyAPatchBreaks: 'The servers keep a host volume that a running allocation uses, and no setting turns that off.',
  },
  async (fixtures) =>
    requireKept(fixtures, 'delete', [await hostVolume(fixtures, 'host volume', fixtures.uniqueName())]),
);

const PER_ALLOC_REPORT = 'https://github.com/hashicorp/nomad/issues/27896';

const perAllocationHostDeletion = check(
  {
    id: 'attach/per-alloc-host-volume-in-use-cannot-be-deleted',
    title: 'Nomad refuses to delete a dynamic host volume that an allocation has mounted through per_alloc',
    why: 'The volume looks unused, so a clean-up removes the data of a member of a running database.',
    fix: 'Stop the job before you delete its volume.',
    reference: PER_ALLOC_REPORT,
    needs: ['nomad', 'probe'],
    dependsOn: [hostDeletion.id],
    knownBugs: [
      {
        platform: 'nomad',
        versions: '>=1.10.0 <1.10.14 || >=1.11.0 <1.11.8 || >=2.0.0 <2.0.4',
        finding: 'in use: delete removes a per_alloc host volume',
        reference: PER_ALLOC_REPORT,
      },
    ],
  },
  async (fixtures) => {
    const subject = await hostVolume(fixtures, 'per_alloc host volume', `${fixtures.uniqueName()}[0]`);
    return requireKept(fixtures, 'delete', [subject]);
  },
);

export const nomadInUseChecks: Check[] = [csiDeletion, csiDeregistration, hostDeletion, perAllocationHostDeletion];
