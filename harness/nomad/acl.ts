import { z } from 'zod';
import type { Acl, AclAttempt, Token } from '../checks/acl.ts';
import type { Scope } from '../checks/scope.ts';
import { describeAnswer, NAMESPACE, type Answer, type Api } from './api.ts';
import { operations } from './operations.ts';
import { policyRules } from './policy-rules.ts';
import type { NomadSite } from './site.ts';

interface Credentials {
  /** Empty for an anonymous request. */
  secret: string;
  rules?: string | undefined;
}

const tokenSchema = z.object({ AccessorID: z.string(), SecretID: z.string() });

/** A refusal that passed through another agent arrives as a 500. */
function isDenial({ status, text }: Answer): boolean {
  return status === 403 || (status === 500 && text.includes('Permission denied'));
}

async function areEnforced(api: Api): Promise<boolean> {
  return !(await api.send({ method: 'GET', path: 'acl/policies' })).text.includes('ACL support disabled');
}

async function anonymous(api: Api): Promise<Credentials> {
  return { secret: '', rules: (await api.find('acl/policy/anonymous', z.object({ Rules: z.string() })))?.Rules };
}

async function issue(api: Api, scope: Scope, { capabilities }: Token, namespace: string): Promise<Credentials> {
  const Name = scope.nextName();
  const rules = policyRules(capabilities, namespace);
  await api.require({ method: 'PUT', path: `acl/policy/${Name}`, body: { Name, Rules: rules } });
  scope.defer(() => api.require({ method: 'DELETE', path: `acl/policy/${Name}` }));
  const body = { Name, Type: 'client', Policies: [Name] };
  const token = tokenSchema.parse(JSON.parse(await api.require({ method: 'PUT', path: 'acl/token', body })));
  scope.defer(() => api.require({ method: 'DELETE', path: `acl/token/${token.AccessorID}` }));
  return { secret: token.SecretID, rules };
}

async function newNamespace(api: Api, scope: Scope): Promise<string> {
  const Name = scope.nextName();
  await api.require({ method: 'PUT', path: `namespace/${Name}`, body: { Name } });
  scope.defer(() => api.require({ method: 'DELETE', path: `namespace/${Name}` }));
  return Name;
}

export function acl(site: NomadSite, scope: Scope): Acl {
  const { api } = site;
  const attempts: AclAttempt[] = [];
  return {
    async attempt(caller, operation) {
      scope.keep('attempts.json', () => attempts);
      const own = caller !== 'anonymous' && caller.elsewhere ? await newNamespace(api, scope) : NAMESPACE;
      const arranged = await operations(site, scope, own)[operation]();
      const enforced = await areEnforced(api);
      let credentials: Credentials = { secret: '' };
      if (enforced) credentials = await (caller === 'anonymous' ? anonymous(api) : issue(api, scope, caller, own));

      const { request } = arranged;
      const answer = await api.send(request, credentials.secret);
      const failedLater = answer.status === 500 && answer.text === arranged.laterError;
      if (answer.status !== 200 && !failedLater && !isDenial(answer)) {
        throw new Error(
          `Nomad neither allowed nor refused the request to ${operation}: ${describeAnswer(request, answer)}`,
        );
      }
      const attempt = {
        caller,
        operation,
        allowed: failedLater || (await arranged.succeeded(answer)),
        failedLater,
        exchange: describeAnswer(request, answer.status === 200 ? { ...answer, text: '' } : answer),
        enforced,
        ...(credentials.rules !== undefined && { rules: credentials.rules }),
      };
      attempts.push(attempt);
      return attempt;
    },
  };
}
