import type { Finding } from '../../harness/sdk/index.ts';
import type { AclAttempt } from './fixtures/acl.ts';
import { isCredential, onlyReads, type Capability, type Credential } from './operation.ts';
import { inWords, RIGHTS } from './rights.ts';

function factsOf({ operation, exchange, rules }: AclAttempt, who: string): Record<string, string> {
  return { who, request: `${operation} (${exchange})`, ...(rules !== undefined && { policy: rules.trim() }) };
}

function ofCredential(attempt: AclAttempt, { who, sharedPolicies }: Credential): Finding {
  const may = onlyReads(attempt.operation) ? 'read volumes' : 'change or mount volumes';
  return {
    key: `allowed: ${who} may ${may}`,
    summary: `A request with ${who} was allowed to ${may} that its holder does not use.`,
    facts: factsOf(attempt, who),
    fix:
      sharedPolicies.length > 0
        ? `Every task of the namespace holds the policy ${sharedPolicies.join(' and ')}. Attach it with -job to the jobs that need it.`
        : 'No policy grants this: move the servers to a release that refuses it, as stock ones do from 1.8.1.',
  };
}

function cause(attempt: AclAttempt, missing: Capability): Finding {
  const { caller, operation, enforced, rules } = attempt;
  const lacked = inWords([missing]);
  if (!enforced) {
    return {
      key: 'acls are off',
      summary: 'ACLs are off: anyone who can reach the API may do anything.',
      facts: factsOf(attempt, 'anonymous'),
      fix: 'Set acl { enabled = true } on every agent, and run nomad acl bootstrap.',
    };
  }
  if (caller === 'anonymous') {
    return {
      key: `allowed: anonymous ${missing}`,
      summary: `A request with no token was allowed, although it requires ${lacked}.`,
      facts: factsOf(attempt, 'anonymous'),
      fix:
        rules === undefined
          ? `There is no policy "anonymous": move the servers to a release that asks for ${lacked}.`
          : `Take ${lacked} out of the policy "anonymous", with any shorthand that grants it, such as ` +
            'policy = "write". Give it to a token in its place.',
    };
  }
  if (isCredential(caller)) return ofCredential(attempt, caller);
  if (caller.elsewhere) {
    return {
      key: `allowed: another namespace's token may ${operation}`,
      summary: `A token with ${lacked} only in another namespace was allowed to ${operation}.`,
      facts: factsOf(attempt, 'a token of another namespace'),
      fix:
        `No policy grants this: move the servers to a release that checks the volume's own namespace. Until then, ` +
        `give ${lacked} only to those whom you trust with every namespace.`,
    };
  }
  return {
    key: `allowed: ${operation} without ${missing}`,
    summary: `A token without ${lacked} was allowed to ${operation}.`,
    facts: factsOf(attempt, `a token without ${lacked}`),
    fix: `No policy grants this: move the servers to a release that asks for ${lacked}.`,
  };
}

/** The finding for an attempt that had to be refused, since its caller lacks `missing`. */
export function ifAllowed(attempt: AclAttempt, missing = RIGHTS[attempt.operation].needs[0]): Finding[] {
  return attempt.allowed ? [cause(attempt, missing)] : [];
}

/** The finding for an attempt whose caller has just what the operation needs. */
export function ifRefused(attempt: AclAttempt): Finding[] {
  if (attempt.allowed) return [];
  const held = inWords(RIGHTS[attempt.operation].needs);
  return [
    {
      key: `refused: ${attempt.operation}`,
      summary: `A token with ${held} was not allowed to ${attempt.operation}.`,
      facts: factsOf(attempt, `a token with ${held}`),
      fix: `Move the servers to a release for which ${held} is enough. Do not hand out a management token for it.`,
    },
  ];
}

/** One finding for each cause, with all of its requests. */
export function merged(findings: Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [finding.key, finding])).values()].map((finding) => {
    const requests = findings.filter(({ key }) => key === finding.key).map(({ facts }) => facts?.request);
    return { ...finding, facts: { ...finding.facts, request: requests.join('\n') } };
  });
}
