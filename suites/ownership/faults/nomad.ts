import { changeDrivers, withAgentFile, withDefects, type Fault } from '../../../harness/sdk/index.ts';

const NOBODY = 65_534;

export const nomadFaults: Fault[] = [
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
];
