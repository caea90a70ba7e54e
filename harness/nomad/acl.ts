import { z } from 'zod';
import type { Acl, AclAttempt, Token } from '../checks/acl.ts';
import { describeAnswer, isDenial, type Request } from '../checks/nomad-agent.ts';
import { notYet, type Scope } from '../checks/scope.ts';
import { skip } from '../checks/verdict.ts';
import { isProxyRefusal, mistakenIdentity, WHO_AM_I } from '../diagnosis/nomad-identity.ts';
import { parsed, unexpected, type Api } from './api.ts';
import { operations } from './operations.ts';
import { policyRules } from './policy-rules.ts';
import { newName, POLLING, type NomadSite } from './site.ts';

interface Credentials {
  /** Empty for an anonymous request. */
  secret: string;
  /** Its accessor. */
  id?: string;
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
  scope.defer(() => api.remove(`acl/policy/${Name}`));
  const request: Request = { method: 'PUT', path: 'acl/token', body: { Name, Type: 'client', Policies: [Name] } };
  const token = parsed(request, await api.require(request), tokenSchema);
  scope.defer(() => api.remove(`acl/token/${token.AccessorID}`));
  // Policies are written in the authoritative region, and reach the others later.
  const look = async (): Promise<unknown> => (await api.exists(`acl/policy/${Name}`)) || notYet('no such policy');
  await scope.until(`the policy ${Name} to reach this region`, look, POLLING);
  return { secret: token.SecretID, id: token.AccessorID, rules };
}

/** Ends the check unless Nomad takes a request with these credentials for what it is. */
async function proveIdentity(api: Api, { secret, id }: Credentials): Promise<void> {
  const answer = await api.send(WHO_AM_I, secret);
  const mistake = mistakenIdentity(answer, id);
  if (mistake !== undefined) skip(mistake);
  if (id !== undefined && isDenial(answer)) {
    throw new Error(`Nomad does not take a token that it has just issued: ${describeAnswer(WHO_AM_I, answer)}`);
  }
  const isNobody = !answer.fromProxy && (answer.status === 404 || isDenial(answer));
  if (answer.status !== 200 && !isNobody) throw unexpected(WHO_AM_I, answer);
}

async function newNamespace(site: NomadSite, scope: Scope): Promise<string> {
  const { api } = site;
  const Name = newName(site, scope);
  await api.require({ method: 'PUT', path: `namespace/${Name}`, body: { Name } });
  scope.defer(() => api.remove(`namespace/${Name}`));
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
      if (enforced) {
        credentials = await (caller === 'anonymous' ? anonymous(api) : issue(site, scope, caller, own));
        await proveIdentity(api, credentials);
      }

      const { request } = arranged;
      const answer = await api.send(request, credentials.secret);
      const failedLater = answer.status === 500 && answer.text === arranged.laterError;
      if (isProxyRefusal(answer)) {
        skip(`A proxy in front of Nomad refused the request to ${operation}: ${describeAnswer(request, answer)}`);
      }
      const allowed = failedLater || (await arranged.succeeded(answer));
      if (answer.status !== 200 && !failedLater && !isDenial(answer) && !(answer.resent && allowed)) {
        throw new Error(
          `Nomad neither allowed nor refused the request to ${operation}: ${describeAnswer(request, answer)}`,
        );
      }
      const attempt = {
        caller,
        operation,
        allowed,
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
