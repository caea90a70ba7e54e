import { check, fail, failOn, writeError, type Check } from '../../harness/sdk/index.ts';
import { VOLUMES_WORK } from './prerequisites.ts';
import { inTurnOnFirstNode } from './volume-count.ts';

const claimsAreReleased = check(
  {
    id: 'attach/claims-are-released-when-a-job-stops',
    title: 'Stopping a job releases its claim, and detaches its volume',
    why: 'A claim that outlives its job keeps the next job from the volume until someone detaches it by hand.',
    fix: "See the client's log for a failed unpublish.",
    reference: 'https://github.com/hashicorp/nomad/issues/8057',
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: "Nomad's client releases a claim as its allocation ends, and no setting turns that off.",
  },
  async ({ volumes, workloads, jobs, nodes }) => {
    const volume = await volumes.create({ driver: 'witness' });
    const workload = await workloads.submit({ mounts: { data: volume }, steps: {} });
    await workload.running();
    const claims = await jobs.claims(volume);
    if (claims.join() !== nodes.first) {
      fail({
        key: 'claims: not those of the running job',
        summary: 'A running job does not hold exactly one claim on its volume.',
        facts: { expected: `one, on ${nodes.first}`, seen: claims.join(', ') || 'none' },
      });
    }

    await workload.abandon();
    await volumes.released(volume);

    const attached = await volumes.attachedTo(volume);
    if (attached.length > 0) {
      fail({
        key: 'claims: released while attached',
        summary: `Nomad released the claim, and never had the plugin detach the volume from ${attached.join(', ')}.`,
        facts: { seen: `still attached to ${attached.join(', ')}` },
      });
    }
    return `The running job held one claim on ${nodes.first}. Stopped, it held none, and the volume was detached.`;
  },
);

const perAllocation = check(
  {
    id: 'attach/each-allocation-gets-its-own-volume',
    title: 'With per_alloc, each allocation mounts the volume of its index',
    why: "The members of a replicated database would start on each other's data.",
    fix: 'Compare the claims of the volumes in the evidence with the names of their allocations.',
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: "Nomad adds an allocation's index to the volume's name, and no setting changes that.",
  },
  async ({ volumes, jobs, nodes }) => {
    // Nomad puts each allocation's own index into the step.
    const write = { op: 'write', path: 'data/index', content: '${NOMAD_ALLOC_INDEX}' } as const;
    const start = (): ReturnType<typeof jobs.runPerAllocation> => jobs.runPerAllocation(2, { write });
    const run = await (jobs.perAllocationNode() === nodes.first ? inTurnOnFirstNode(start) : start());

    const stored = await Promise.all(run.volumes.map((volume) => volumes.stored(volume, 'index')));
    const writes = run.reports.map((report) => writeError(report, 'write') ?? 'done').join(', ');
    failOn(
      [...stored.entries()]
        .filter(([index, content]) => content !== `${index}`)
        .map(([index, content]) => ({
          key: `per_alloc: volume ${index} lacks its allocation's data`,
          summary: `Volume [${index}] does not hold what allocation ${index} wrote.`,
          facts: { seen: content === undefined ? 'no file' : `the file of allocation ${content}`, writes },
        })),
    );
    return 'Allocations 0 and 1 each wrote their index, and it landed in volume [0] and volume [1].';
  },
);

export const nomadAttachChecks: Check[] = [claimsAreReleased, perAllocation];
