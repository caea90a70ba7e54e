import { withAgentFile, type Fault } from '../../harness/sdk/index.ts';

export const aclFaults: Fault[] = [
  {
    id: 'nomad-anonymous-volumes',
    title: 'The anonymous policy may write volumes.',
    report: 'https://github.com/hashicorp/nomad/issues/8373',
    distributions: ['nomad'],
    apply: ({ nomad }) => {
      const Rules = 'namespace "*" { capabilities = ["csi-write-volume"] }\nplugin { policy = "read" }';
      return nomad.put('acl/policy/anonymous', { Name: 'anonymous', Rules });
    },
    breaks: ['acl/anonymous-cannot-change-volumes'],
    names: [/Take csi-write-volume out of the policy "anonymous"/, /delete a volume/],
    causes: [/^allowed: anonymous csi-write-volume$/],
  },
  {
    id: 'nomad-every-task-writes-volumes',
    title: 'A policy that writes volumes is attached to a whole namespace, and not to the one job that needs it.',
    report: 'https://github.com/hashicorp/nomad/issues/24853',
    distributions: ['nomad'],
    apply: ({ nomad }) => {
      const Rules = `namespace "${nomad.namespace}" { capabilities = ["csi-write-volume"] }\nplugin { policy = "read" }`;
      return nomad.put('acl/policy/backups', { Name: 'backups', Rules, JobACL: { Namespace: nomad.namespace } });
    },
    breaks: ['acl/workload-identity-reaches-no-volume'],
    names: [/holds the policy backups/, /delete a volume/],
    causes: [/^allowed: a task's workload identity may change or mount volumes$/],
  },
  {
    id: 'nomad-acls-off',
    title: "ACLs are off, as they are by default. While it runs, any of this machine's users can run privileged jobs.",
    distributions: ['nomad'],
    target: withAgentFile('01-acl.hcl', 'acl {\n  enabled = false\n}\n'),
    breaks: [
      'acl/*-takes-its-capabilities',
      'acl/anonymous-*',
      'acl/volumes-*',
      'acl/dynamic-host-volumes-*',
      'acl/workload-*',
      'acl/client-*',
    ],
    names: [/acl \{ enabled = true \}/],
    causes: [/^acls are off$/],
  },
];
