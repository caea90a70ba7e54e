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
    id: 'nomad-acls-off',
    title: "ACLs are off, as they are by default. While it runs, any of this machine's users can run privileged jobs.",
    distributions: ['nomad'],
    target: withAgentFile('01-acl.hcl', 'acl {\n  enabled = false\n}\n'),
    breaks: ['acl/*-takes-its-capabilities', 'acl/anonymous-*', 'acl/volumes-*', 'acl/dynamic-host-volumes-*'],
    names: [/acl \{ enabled = true \}/],
    causes: [/^acls are off$/],
  },
];
