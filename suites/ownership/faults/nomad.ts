import type { Target } from '../../../harness/config/target.ts';
import { changeDrivers, withDefects } from '../../../harness/sdk/driver-changes.ts';
import type { Fault } from '../../../harness/sdk/fault.ts';

const NOBODY = 65_534;

/** Puts a file into every agent's configuration, in place of one of that name. */
function withAgentFile(name: string, hcl: string): (target: Target) => Target {
  return (target) => ({ ...target, files: { ...target.files, [`/etc/nomad.d/${name}`]: hcl } });
}

export const faults: Fault[] = [
  {
    id: 'nomad-no-prestart-chown',
    title: "The task that hands the volume to the main task's user is not root, so it has no effect.",
    report: 'https://github.com/hashicorp/nomad/issues/8892',
    selfTest: true,
    distributions: ['nomad'],
    deployment: (deployment) => ({ ...deployment, prestartUser: NOBODY }),
    breaks: ['ownership/prestart-task-hands-the-volume-over', 'ownership/two-users-share-a-volume-by-its-group'],
    names: [/task user 1000:1000/, /owner and mode 0:0 755/],
    causes: [/^prestart-task-had-no-effect$/],
  },
  {
    id: 'nomad-plugin-ignores-owner',
    title: 'The plugin takes the parameters uid, gid and mode, and does not apply them.',
    selfTest: true,
    distributions: ['nomad'],
    deployment: changeDrivers(['witness'], (driver) => withDefects(driver, 'ignore-owner')),
    breaks: ['ownership/owner-parameters-reach-the-plugin', 'ownership/remapped-user-owns-a-volume-by-its-host-id'],
    names: [/expected +owner and mode 1000:3000 770/, /seen +owner and mode 0:0 755/],
    causes: [/^plugin-ignores-owner$/],
  },
  {
    id: 'nomad-host-volume-read-only',
    title: "The clients' host_volume is marked read_only.",
    distributions: ['nomad'],
    target: withAgentFile(
      '02-host-volume.hcl',
      'client {\n  host_volume "seatrial" {\n    path = "/var/lib/host-volume"\n    read_only = true\n  }\n}\n',
    ),
    breaks: ['ownership/static-host-volume-keeps-its-owner'],
    names: [/missing compatible host volumes/, /read_only/],
    causes: [/^not placed: missing compatible host volumes$/],
  },
  {
    id: 'nomad-anonymous-volumes',
    title: 'The anonymous policy may write volumes.',
    report: 'https://github.com/hashicorp/nomad/issues/8373',
    distributions: ['nomad'],
    apply: async ({ connection }) => {
      if (connection.platform !== 'nomad') throw new Error('Only Nomad has an anonymous policy.');
      const { Api } = await import('../../../harness/platforms/nomad/api.ts');
      const Rules = 'namespace "*" { capabilities = ["csi-write-volume"] }\nplugin { policy = "read" }';
      const body = { Name: 'anonymous', Rules };
      await new Api(connection).require({ method: 'PUT', path: 'acl/policy/anonymous', body });
    },
    breaks: ['acl/anonymous-cannot-change-volumes'],
    names: [/Take csi-write-volume out of the policy "anonymous"/, /delete a volume/],
    causes: [/^allowed: anonymous csi-write-volume$/],
  },
  {
    id: 'nomad-acls-off',
    title: "ACLs are off, as they are by default. While it runs, any of this machine's users can run privileged jobs.",
    distributions: ['nomad'],
    target: withAgentFile('01-acl.hcl', 'acl {\n  enabled = false\n}\n'),
    breaks: ['acl/*-takes-its-capabilities', 'acl/anonymous-*', 'acl/volumes-*', 'acl/dynamic-host-volumes-*'],
    names: [/acl \{ enabled = true \}/],
    causes: [/^acls are off$/],
  },
];
