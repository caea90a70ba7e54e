import { check, failOn, type Check, type Operation } from '../../harness/sdk/index.ts';
import { DRIVER_WORKS } from '../attach/prerequisites.ts';
import { ifAllowed, ifRefused, merged } from './findings.ts';
import { allBut, inWords, RIGHTS } from './rights.ts';

interface Row {
  id: string;
  operation: Operation;
  /** What a caller who should have been refused could do. */
  risk: string;
  reference?: string;
}

const rows: Row[] = [
  { id: 'listing-plugins', operation: 'list plugins', risk: 'learn which storage the cluster has' },
  { id: 'reading-a-plugin', operation: 'read a plugin', risk: 'learn where the storage plugins run' },
  { id: 'running-a-plugin', operation: 'run a plugin', risk: 'pose as a plugin, and be sent its volumes and secrets' },
  { id: 'listing-volumes', operation: 'list volumes', risk: "learn the names of others' volumes" },
  { id: 'reading-a-volume', operation: 'read a volume', risk: "learn a volume's storage id and its users" },
  { id: 'creating-a-volume', operation: 'create a volume', risk: 'use up storage' },
  { id: 'registering-a-volume', operation: 'register a volume', risk: "give others' storage a name of their own" },
  { id: 'deregistering-a-volume', operation: 'deregister a volume', risk: 'keep jobs from their volumes' },
  { id: 'deleting-a-volume', operation: 'delete a volume', risk: 'destroy data' },
  { id: 'detaching-a-volume', operation: 'detach a volume', risk: 'take a volume from its node' },
  {
    id: 'mounting-a-volume',
    operation: 'mount a volume',
    risk: "read and change any volume's data",
    reference: 'https://github.com/hashicorp/nomad/issues/10061',
  },
  { id: 'writing-to-a-host-volume', operation: 'mount a host volume', risk: "change a client's files" },
  { id: 'reading-from-a-host-volume', operation: 'mount a host volume read-only', risk: "read a client's files" },
  { id: 'listing-dynamic-host-volumes', operation: 'list dynamic host volumes', risk: 'learn what the clients store' },
  { id: 'reading-a-dynamic-host-volume', operation: 'read a dynamic host volume', risk: "learn a volume's path" },
  { id: 'creating-a-dynamic-host-volume', operation: 'create a dynamic host volume', risk: "fill a client's disk" },
  {
    id: 'registering-a-dynamic-host-volume',
    operation: 'register a dynamic host volume',
    risk: "make a volume of any of a client's directories",
  },
  { id: 'deleting-a-dynamic-host-volume', operation: 'delete a dynamic host volume', risk: 'destroy data' },
];

export const capabilities: Check[] = rows.map(({ id, operation, risk, reference }) => {
  const right = RIGHTS[operation];
  const needed = inWords(right.needs);
  return check(
    {
      id: `acl/${id}-takes-its-capabilities`,
      title: `To ${operation} takes ${needed}, and no more`,
      why: `If it took less, other tokens could ${risk}. If it took more, policies would have to grant too much.`,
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
