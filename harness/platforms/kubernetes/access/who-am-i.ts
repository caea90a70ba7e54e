import { z } from 'zod';
import { uniqueName } from '../../../sdk/scope.ts';
import { ApiError } from '../client/errors.ts';
import { answerIn, isServed, recognitionText, type Answer, type Recognition, type Reply } from './answer.ts';
import { permissionTo, type Identity } from './bindings.ts';
import { requestIn } from './forbidden.ts';
import type { Call, RawClient } from './raw-client.ts';
import { SIGNING_REQUESTS, signingRequest } from './signing-request.ts';

const userSchema = z.object({ username: z.string(), groups: z.array(z.string()).default([]) });
const echoSchema = z.union([
  z.object({ status: z.object({ userInfo: userSchema }) }).transform(({ status }) => status.userInfo),
  z.object({ spec: userSchema }).transform(({ spec }) => spec),
]);

/** A redirect to a login page is an answer too: the request was taken for nobody's. */
function ask(client: RawClient, call: Call): Promise<Reply> {
  return client.call(call).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    return { request: `create ${call.resource}`, status: 401, message: error.answer, body: '' };
  });
}

/** Before 1.28 there is no SelfSubjectReview. The API server writes its caller into a signing request, even in a dry run. */
async function echoRequest(): Promise<Call> {
  const name = uniqueName();
  const { object } = await signingRequest(name, { user: name, signerName: 'seatrial.test/nobody' });
  return { ...permissionTo('create', SIGNING_REQUESTS), query: { dryRun: 'All' }, body: object };
}

/** Whom the API server takes the caller for. A refusal by its authorizers names the user as well. */
export async function whoAmI(client: RawClient): Promise<Recognition & Answer> {
  const review = await ask(client, { ...permissionTo('create', 'selfsubjectreviews.authentication.k8s.io'), body: {} });
  const reply = review.status === 404 ? await ask(client, await echoRequest()) : review;
  const answer = answerIn(reply);
  if (isServed(reply)) {
    const { username, groups } = echoSchema.parse(JSON.parse(reply.body));
    return { ...answer, user: username, groups };
  }
  if (reply.status >= 500 || reply.status === 429) {
    throw new Error(`Could not ${reply.request}: ${reply.status} ${reply.message}`);
  }
  const refused = requestIn(reply.message);
  return refused && !refused.verb.startsWith('impersonate') ? { ...answer, user: refused.user } : answer;
}

/** Why requests that impersonate the identity would show nothing about it. Undefined when they do arrive as it. */
export function whyNotImpersonated(wanted: Identity, seen: Recognition): string | undefined {
  const lost = wanted.groups.filter((group) => seen.groups?.includes(group) === false);
  if (seen.user === wanted.user && lost.length === 0) return undefined;
  const what = seen.user === wanted.user ? `arrived without the group ${lost.join(', ')}` : recognitionText(seen);
  return `This check needs impersonation, which does not work with this kubeconfig: a request as ${wanted.user} ${what}.`;
}
