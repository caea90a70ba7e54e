import { check, failOn, type Check } from '../../harness/sdk/index.ts';
import { DRIVER_WORKS } from '../attach/prerequisites.ts';
import { ifAllowed, ifRefused, merged } from './findings.ts';
import type { Operation } from './operation.ts';
import { allBut, inWords, RIGHTS } from './rights.ts';

interface Row {
  id: string;
  operation: Operation;
  /** What a caller who should have been refused could do. */
  risk: string;
  reference?: string;
}

const rows: Row[] = [
  {
    id: 'acl/listing-plugins-takes-its-capabilities',
    operation: 'list plugins',
    risk: 'learn which storage the cluster has',
  },
  {
    id: 'acl/reading-a-plugin-takes-its-capabilities',
    operation: 'read a plugin',
    risk: 'learn where the storage plugins run',
  },
  {
    id: 'acl/running-a-plugin-takes-its-capabilities',
    operation: 'run a plugin',
    risk: 'pose as a plugin, and be sent its volumes and secrets',
  },
  {
    id: 'acl/listing-volumes-takes-its-capabilities',
    operation: 'list volumes',
    risk: "learn the names of others' volumes",
  },
  {
    id: 'acl/reading-a-volume-takes-its-capabilities',
    operation: 'read a volume',
    risk: "learn a volume's storage id and its users",
  },
  { id: 'acl/creating-a-volume-takes-its-capabilities', operation: 'create a volume', risk: 'use up storage' },
  {
    id: 'acl/registering-a-volume-takes-its-capabilities',
    operation: 'register a volume',
    risk: "give others' storage a name of their own",
  },
  {
    id: 'acl/deregistering-a-volume-takes-its-capabilities',
    operation: 'deregister a volume',
    risk: 'keep jobs from their volumes',
  },
  { id: 'acl/deleting-a-volume-takes-its-capabilities', operation: 'delete a volume', risk: 'destroy data' },
  {
    id: 'acl/detaching-a-volume-takes-its-capabilities',
    operation: 'detach a volume',
    risk: 'take a volume from its node',
  },
  {
    id: 'acl/mounting-a-volume-takes-its-capabilities',
    operation: 'mount a volume',
    risk: "read and change any volume's data",
    reference: 'https://github.com/hashicorp/nomad/issues/10061',
  },
  {
    id: 'acl/writing-to-a-host-volume-takes-its-capabilities',
    operation: 'mount a host volume',
    risk: "change a client's files",
  },
  {
    id: 'acl/reading-from-a-host-volume-takes-its-capabilities',
    operation: 'mount a host volume read-only',
    risk: "read a client's files",
  },
  {
    id: 'acl/listing-dynamic-host-volumes-takes-its-capabilities',
    operation: 'list dynamic host volumes',
    risk: 'learn what the clients store',
  },
  {
    id: 'acl/reading-a-dynamic-host-volume-takes-its-capabilities',
    operation: 'read a dynamic host volume',
    risk: "learn a volume's path",
  },
  {
    id: 'acl/creating-a-dynamic-host-volume-takes-its-capabilities',
    operation: 'create a dynamic host volume',
    risk: "fill a client's disk",
  },
  {
    id: 'acl/registering-a-dynamic-host-volume-takes-its-capabilities',
    operation: 'register a dynamic host volume',
    risk: "make a volume of any of a client's directories",
  },
  {
    id: 'acl/deleting-a-dynamic-host-volume-takes-its-capabilities',
    operation: 'delete a dynamic host volume',
    risk: 'destroy data',
  },
];

export const capabilities: Check[] = rows.map(({ id, operation, risk, reference }) => {
  const right = RIGHTS[operation];
  const needed = inWords(right.needs);
  return check(
    {
      id,
      title: `A token needs ${needed}, and nothing else, to ${operation}`,
      why: `If less were enough, other tokens could ${risk}. If more were needed, policies would have to grant too much.`,
      fix: 'See that ACLs are enabled on every server, and which release the servers run.',
      ...(reference !== undefined && { reference }),
      needs: ['nomad', 'witness'],
      dependsOn: DRIVER_WORKS,
    },
    async ({ acl, advise }) => {
      const entitled = await acl.attempt({ capabilities: right.needs }, operation);
      if (entitled.failedLater) advise(`Nomad accepted the token, and could not ${operation}: ${entitled.exchange}`);
      const findings = ifRefused(entitled);
      for (const missing of right.needs) {
        findings.push(...ifAllowed(await acl.attempt({ capabilities: allBut(missing, right) }, operation), missing));
      }
      failOn(merged(findings));
      const lacking = right.needs.length > 1 ? 'any one of them' : 'it';
      return `A token with only ${needed} was allowed. A token with other storage capabilities, without ${lacking}, was not.`;
    },
  );
});
