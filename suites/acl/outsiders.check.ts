import { check, failOn, type Check, type CheckInfo } from '../../harness/sdk/index.ts';
import { DRIVER_WORKS } from '../attach/prerequisites.ts';
import { ifAllowed, ifRefused, merged } from './findings.ts';
import type { Caller, Operation } from './operation.ts';
import { RIGHTS } from './rights.ts';

interface Row extends Pick<CheckInfo, 'id' | 'title' | 'why' | 'reference' | 'onlyAPatchBreaks' | 'dependsOn'> {
  who: 'anonymous' | 'neighbour';
  operations: Operation[];
  /** No other check shows that an entitled token may do this, and a refusal means nothing without that. */
  control?: boolean;
}

const rows: Row[] = [
  {
    id: 'acl/anonymous-cannot-change-volumes',
    title: 'A request with no token cannot make, remove or detach a volume',
    why: 'Anyone who can reach the API could destroy data.',
    reference: 'https://github.com/hashicorp/nomad/issues/8373',
    who: 'anonymous',
    operations: ['create a volume', 'register a volume', 'deregister a volume', 'delete a volume', 'detach a volume'],
  },
  {
    id: 'acl/anonymous-cannot-read-volumes',
    title: 'A request with no token cannot list or read volumes',
    why: 'Anyone who can reach the API would learn what is stored, where, and for whom.',
    who: 'anonymous',
    operations: ['list volumes', 'read a volume'],
  },
  {
    id: 'acl/anonymous-cannot-run-storage-jobs',
    title: 'A request with no token cannot mount a volume or run a plugin',
    why: "Anyone who can reach the API could read every volume's data.",
    who: 'anonymous',
    operations: ['mount a volume', 'mount a host volume', 'mount a host volume read-only', 'run a plugin'],
  },
  {
    id: 'acl/anonymous-cannot-change-dynamic-host-volumes',
    title: 'A request with no token cannot make or delete a dynamic host volume',
    why: "Anyone who can reach the API could expose or destroy a client's directories.",
    who: 'anonymous',
    operations: ['create a dynamic host volume', 'register a dynamic host volume', 'delete a dynamic host volume'],
  },
  {
    id: 'acl/volumes-are-hidden-from-other-namespaces',
    title: "A token cannot list or read another namespace's volumes",
    why: "One team would learn another's storage ids, and could register them as its own.",
    who: 'neighbour',
    operations: ['list volumes', 'read a volume'],
  },
  {
    id: 'acl/wildcard-listing-hides-other-namespaces',
    title: 'Listing the volumes of namespace * shows only the namespaces that the token may list',
    why: "One team would learn the names and storage ids of every other team's volumes.",
    who: 'neighbour',
    operations: ['list the volumes of every namespace'],
    control: true,
    dependsOn: ['acl/volumes-are-hidden-from-other-namespaces'],
    onlyAPatchBreaks: 'The servers filter the list, or do not: no setting or policy has a say.',
  },
  {
    id: 'acl/volumes-cannot-be-used-from-other-namespaces',
    title: "A token cannot mount, detach or remove another namespace's volume",
    why: "One team could read or destroy another's data.",
    who: 'neighbour',
    operations: ['mount a volume', 'detach a volume', 'deregister a volume', 'delete a volume'],
  },
  {
    id: 'acl/volumes-cannot-be-made-in-other-namespaces',
    title: 'A token cannot create or register a volume in another namespace',
    why: "One team could put its own storage under the name that another's jobs mount.",
    reference: 'https://www.cve.org/CVERecord?id=CVE-2024-10975',
    who: 'neighbour',
    operations: [
      'create a volume',
      'register a volume',
      'create a volume by way of its own namespace',
      'register a volume by way of its own namespace',
    ],
  },
  {
    id: 'acl/dynamic-host-volumes-stay-in-their-namespace',
    title: "A token cannot see, make or delete another namespace's dynamic host volumes",
    why: "One team could destroy another's data.",
    who: 'neighbour',
    operations: [
      'list dynamic host volumes',
      'read a dynamic host volume',
      'create a dynamic host volume',
      'delete a dynamic host volume',
    ],
  },
];

export const outsiders: Check[] = rows.map(({ who, operations, control, ...info }) =>
  check(
    {
      ...info,
      fix: 'See that ACLs are enabled, and what the policy "anonymous" grants.',
      needs: ['nomad', 'witness'],
      dependsOn: info.dependsOn ?? DRIVER_WORKS,
    },
    async ({ acl }) => {
      const findings = [];
      for (const operation of operations) {
        const caller: Caller = who === 'anonymous' ? who : { capabilities: RIGHTS[operation].needs, elsewhere: true };
        if (control)
          findings.push(...ifRefused(await acl.attempt({ capabilities: RIGHTS[operation].needs }, operation)));
        findings.push(...ifAllowed(await acl.attempt(caller, operation)));
      }
      failOn(merged(findings));
      const caller = who === 'anonymous' ? 'A request with no token' : 'A token with those rights in another namespace';
      return `${caller} could not: ${operations.join('; ')}.`;
    },
  ),
);
