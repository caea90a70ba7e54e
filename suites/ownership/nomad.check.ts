import { check, entryOf, errorOf, fail, ownerAndMode, writeError } from '../../harness/sdk/index.ts';
import type { Check, Finding, Owner, Report, Step } from '../../harness/sdk/index.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';
import { USER } from './reowning.ts';

const REPORT = 'https://github.com/hashicorp/nomad/issues/8892';
const GROUP = 3000;
/** Group-writable, so that a umask would show. */
const OWNER: Owner = { uid: USER, gid: GROUP, mode: 0o770 };

const list: Step = { op: 'list', path: 'data' };
const write: Step = { op: 'write', path: 'data/mine.txt', content: 'mine' };

/** What is to blame when a volume has another owner than it was given. */
type Cause = Omit<Finding, 'facts'>;

const PRESTART: Cause = {
  key: 'prestart-task-had-no-effect',
  summary: "The prestart task did not hand the volume to the main task's user.",
  fix: 'Run the prestart task as root, with CAP_CHOWN and a writable mount, on a Docker daemon that does not remap users.',
};
const PLUGIN: Cause = {
  key: 'plugin-ignores-owner',
  summary: 'The volume does not have the owner that its parameters name.',
  fix: 'Use a plugin that applies these parameters, and see in its documentation what it calls them.',
};

function parametersOf({ uid, gid, mode }: Owner): Record<string, string> {
  return { uid: `${uid}`, gid: `${gid}`, mode: `0${mode.toString(8)}` };
}

function rootOf(report: Report): string {
  return ownerAndMode(entryOf(report, 'list'));
}

/** Fails unless the task, with the steps `list` and `write`, found this owner and mode, and wrote. */
function requireOwned(report: Report, owner: Owner, cause: Cause): string {
  const [expected, root, refusal] = [ownerAndMode(owner), rootOf(report), writeError(report, 'write')];
  const user = `${report.uid}:${report.gid}`;
  const facts = {
    who: `task user ${user}`,
    expected: `owner and mode ${expected}`,
    seen: `owner and mode ${root}; the write ${refusal === undefined ? 'went through' : `got ${refusal}`}`,
  };
  if (root !== expected) fail({ ...cause, facts });
  if (refusal !== undefined) {
    fail({ key: `owner-cannot-write: ${refusal}`, summary: 'A task cannot write to a volume that is its own.', facts });
  }
  return `User ${user} found the owner and mode ${root}, and wrote.`;
}

const prestartChown = check(
  {
    id: 'ownership/prestart-task-hands-the-volume-over',
    title: "A prestart task can give a CSI volume to the main task's user",
    why: 'Nomad has nothing like fsGroup, so this is how a job gets to use a new volume without running as root.',
    fix: 'See that root in a task may chown the files of a volume.',
    reference: REPORT,
    needs: ['nomad', 'csi'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, jobs }) => {
    const prestart: Record<string, Step> = {
      own: { op: 'seed', path: 'data', entries: { '.': { type: 'directory', ...OWNER } } },
    };

    const report = await jobs.run({ volume: await volumes.create(), prestart, user: USER, steps: { list, write } });

    return requireOwned(report, OWNER, PRESTART);
  },
);

const twoUsers = check(
  {
    id: 'ownership/two-users-share-a-volume-by-its-group',
    title: 'Two jobs with different users share a volume through its group, and others stay out',
    why: 'One chown can name only one user. Jobs that share files need the group and the setgid bit to last between them.',
    fix: 'See that nothing changes the owner or mode of a volume when it is mounted.',
    reference: REPORT,
    needs: ['nomad', 'csi'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, jobs }) => {
    const volume = await volumes.create({ access: 'ReadWriteMany' });
    const shared: Owner = { uid: 0, gid: GROUP, mode: 0o2770 };
    const prestart: Record<string, Step> = {
      own: { op: 'seed', path: 'data', entries: { '.': { type: 'directory', ...shared } } },
    };
    requireOwned(
      await jobs.run({ volume, prestart, user: USER, group: GROUP, steps: { list, write } }),
      shared,
      PRESTART,
    );

    const read: Step = { op: 'read', path: write.path };
    const steps = { list, read, write: { ...write, path: 'data/yours.txt' } };
    // In turn: a job that ends while another starts can have Nomad unstage or detach the volume under it.
    const member = await jobs.run({ volume, user: 2000, group: GROUP, steps });
    const outsider = await jobs.run({ volume, user: 4000, steps });

    requireOwned(member, shared, { key: 'owner-did-not-last', summary: 'The volume lost its owner between two jobs.' });
    const seen = { member: member.result('read'), outsider: outsider.result('read') };
    const memberRead = errorOf(seen.member) === undefined && seen.member.content === write.content;
    if (!memberRead || errorOf(seen.outsider) !== 'EACCES' || writeError(outsider, 'write') !== 'EACCES') {
      fail({
        key: 'group-does-not-decide',
        summary: "The volume's group does not decide who may use its files.",
        facts: {
          expected: `user 2000:${GROUP} reads the file; user 4000:4000 gets EACCES`,
          seen: JSON.stringify({ ...seen, outsiderWrite: writeError(outsider, 'write') ?? 'went through' }),
        },
      });
    }
    return `Users ${USER} and 2000 of group ${GROUP} both wrote, and one read the other's file. User 4000 got EACCES.`;
  },
);

const ownerParameters = check(
  {
    id: 'ownership/owner-parameters-reach-the-plugin',
    title: "A volume's parameters reach the plugin, and the owner that it sets reaches the task",
    why: 'Some plugins can set the owner themselves, which spares each job a task that runs as root.',
    fix: 'See that the volume is created, not registered, and that the plugin knows these parameters.',
    reference: REPORT,
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, jobs }) => {
    const parameters = parametersOf(OWNER);
    const volume = await volumes.create({ driver: 'witness', parameters });
    const received = (await volumes.calls(volume)).find(({ method }) => method === 'CreateVolume')?.parameters ?? {};
    if (Object.entries(parameters).some(([name, value]) => received[name] !== value)) {
      fail({
        key: 'parameters-not-passed',
        summary: "Nomad did not hand the volume's parameters to the plugin.",
        facts: { expected: JSON.stringify(parameters), seen: JSON.stringify(received) },
      });
    }

    return requireOwned(await jobs.run({ volume, user: USER, steps: { list, write } }), OWNER, PLUGIN);
  },
);

const staticHostVolume = check(
  {
    id: 'ownership/static-host-volume-keeps-its-owner',
    title: "A task finds a client's host_volume with the owner that it has on the host",
    why: 'Operators prepare these directories for one user, and nothing else will.',
    fix: "See the client's host_volume block, and that its Docker daemon does not remap users.",
    needs: ['nomad', 'probe', 'disposable'],
  },
  async ({ hostVolumes, jobs }) => {
    const report = await jobs.run({ volume: await hostVolumes.configured(OWNER), user: USER, steps: { list, write } });

    return requireOwned(report, OWNER, {
      key: 'host-volume-changed-owner',
      summary: 'In the task, the host volume has another owner than on the host.',
    });
  },
);

const dynamicHostVolume = check(
  {
    id: 'ownership/dynamic-host-volume-gets-its-owner',
    title: 'A host volume of the mkdir plugin gets the uid, gid and mode that were asked for',
    why: 'It is 0700 and belongs to the agent otherwise, so no task but root can use it.',
    fix: 'See that the client runs as root, and that its Docker daemon does not remap users.',
    reference: 'https://github.com/hashicorp/nomad/issues/26190',
    needs: ['nomad', 'probe'],
    onlyAPatchBreaks: 'The mkdir plugin is built into Nomad, and has no settings.',
    knownBugs: [
      {
        platform: 'nomad',
        versions: '>=1.10.0 <1.11.1',
        finding: 'mkdir-made: 1000:3000 750',
        reference: 'https://github.com/hashicorp/nomad/issues/26190',
      },
    ],
  },
  async ({ hostVolumes, jobs }) => {
    const report = await jobs.run({ volume: await hostVolumes.create(OWNER), user: USER, steps: { list, write } });

    return requireOwned(report, OWNER, {
      key: `mkdir-made: ${rootOf(report)}`,
      summary: 'The host volume does not have the owner and mode of its parameters.',
    });
  },
);

const remapping = check(
  {
    id: 'ownership/remapped-user-owns-a-volume-by-its-host-id',
    title: "Under Docker's userns-remap, a task can write to a volume that has its user's id on the host",
    why: "Remapping shifts a task's ids and not a volume's. Root in a prestart task cannot chown then, so only the plugin can help.",
    fix: "Give the volume the task's uid plus the first id of the daemon's range in /etc/subuid.",
    reference: REPORT,
    needs: ['nomad', 'witness'],
    dependsOn: VOLUMES_WORK,
    disruptive: true,
  },
  async ({ volumes, jobs }) => {
    const { node, firstId } = await jobs.addRemappedClient('witness');
    const runOn = async (owner: Owner): Promise<Report> => {
      const volume = await volumes.create({ driver: 'witness', parameters: parametersOf(owner) });
      const prestart: Record<string, Step> = { own: { op: 'chown', path: 'data', uid: USER, gid: GROUP } };
      return jobs.run({ volume, node, user: USER, steps: { list, write }, ...(owner === OWNER && { prestart }) });
    };

    const [shifted, unshifted] = await Promise.all([
      runOn({ ...OWNER, uid: firstId + USER, gid: firstId + GROUP }),
      runOn(OWNER),
    ]);

    if (!shifted.uidMap.startsWith(`0 ${firstId} `)) throw new Error(`The task was not remapped: ${shifted.uidMap}.`);
    const wrote = requireOwned(shifted, OWNER, PLUGIN);
    if (writeError(unshifted, 'write') !== 'EACCES') {
      fail({
        key: 'remapped-user-is-the-host-user',
        summary: `A remapped task was not kept out of a volume of the host's user ${USER}.`,
        facts: { expected: 'EACCES', seen: writeError(unshifted, 'write') ?? 'the write went through' },
      });
    }
    return (
      `On a volume of host id ${firstId + USER}: ${wrote} ` +
      `One of host id ${USER} showed as ${rootOf(unshifted)} even after a prestart chown, and refused the write.`
    );
  },
);

export const nomadOwnershipChecks: Check[] = [
  prestartChown,
  twoUsers,
  ownerParameters,
  staticHostVolume,
  dynamicHostVolume,
  remapping,
];
