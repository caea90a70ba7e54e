import { z } from 'zod';
import type { Acl, AclAttempt, Token } from '../checks/acl.ts';
import { describeAnswer, isDenial } from '../checks/nomad-agent.ts';
import type { Scope } from '../checks/scope.ts';
import { skip } from '../checks/verdict.ts';
import type { Api } from './api.ts';
import { operations } from './operations.ts';
import { policyRules } from './policy-rules.ts';
import { newName, type NomadSite } from './site.ts';

interface Credentials {
  /** Empty for an anonymous request. */
  secret: string;
  rules?: string | undefined;
}

const tokenSchema = z.object({ AccessorID: z.string(), SecretID: z.string() });

async function anonymous(api: Api): Promise<Credentials> {
  return { secret: '', rules: (await api.find('acl/policy/anonymous', z.object({ Rules: z.string() })))?.Rules };
}

async function issue(site: NomadSite, scope: Scope, { capabilities }: Token, namespace: string): Promise<Credentials> {
  const { api } = site;
  const Name = newName(site, scope);
  const rules = policyRules(capabilities, namespace, api.namespace);
  await api.require({ method: 'PUT', path: `acl/policy/${Name}`, body: { Name, Rules: rules } });
  scope.defer(() => api.require({ method: 'DELETE', path: `acl/policy/${Name}` }));
  const body = { Name, Type: 'client', Policies: [Name] };
  const token = tokenSchema.parse(JSON.parse(await api.require({ method: 'PUT', path: 'acl/token', body })));
  scope.defer(() => api.require({ method: 'DELETE', path: `acl/token/${token.AccessorID}` }));
  return { secret: token.SecretID, rules };
}

async function newNamespace(site: NomadSite, scope: Scope): Promise<string> {
  const { api } = site;
  const Name = newName(site, scope);
  await api.require({ method: 'PUT', path: `namespace/${Name}`, body: { Name } });
  scope.defer(() => api.require({ method: 'DELETE', path: `namespace/${Name}` }));
  return Name;
}

export function acl(site: NomadSite, scope: Scope): Acl {
  const { api } = site;
  const attempts: AclAttempt[] = [];
  return {
    async attempt(caller, operation) {
      const rights = await api.rights();
      if (rights === 'limited')
        skip('The ACL checks make tokens and policies, and NOMAD_TOKEN is no management token.');
      scope.keep('attempts.json', () => attempts);
      const own = caller !== 'anonymous' && caller.elsewhere ? await newNamespace(site, scope) : api.namespace;
      const arranged = await operations(site, scope, own)[operation]();
      const enforced = rights !== 'off';
      let credentials: Credentials = { secret: '' };
      if (enforced) credentials = await (caller === 'anonymous' ? anonymous(api) : issue(site, scope, caller, own));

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
