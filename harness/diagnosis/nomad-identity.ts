import { z } from 'zod';
import { describeAnswer, type Answer, type Request } from '../checks/nomad-agent.ts';

export const WHO_AM_I: Request = { method: 'GET', path: 'acl/token/self' };

const selfSchema = z.object({ AccessorID: z.string(), Name: z.string() });

/** Something in front of Nomad turned the caller away, or sent it to log in. */
export function isProxyRefusal({ status, fromProxy }: Answer): boolean {
  return fromProxy === true && status < 500 && status !== 404 && status !== 429;
}

function tokenIn({ status, text }: Answer): z.infer<typeof selfSchema> | undefined {
  const token = status === 200 ? selfSchema.parse(JSON.parse(text)) : undefined;
  // Newer releases answer a request that has no token with this one, and older ones with 404.
  return token?.AccessorID === 'anonymous' ? undefined : token;
}

/**
 * Why Nomad's ACLs cannot be judged with a caller, by the answer to `WHO_AM_I`. `accessor` is that of the caller's token,
 * and an anonymous caller has none.
 */
export function mistakenIdentity(answer: Answer, accessor: string | undefined): string | undefined {
  const sent = accessor === undefined ? 'a request with no token' : 'a request with a new token';
  if (isProxyRefusal(answer)) {
    return `A proxy in front of Nomad refuses ${sent}, so Nomad's ACLs cannot be judged (${describeAnswer(WHO_AM_I, answer)}).`;
  }
  if (answer.fromProxy || (answer.status !== 200 && answer.status !== 404)) return undefined;
  const token = tokenIn(answer);
  if (token?.AccessorID === accessor) return undefined;
  const seen = token ? `as the token "${token.Name}"` : 'without a token';
  return `A proxy in front of Nomad changes X-Nomad-Token: ${sent} arrives ${seen}, so Nomad's ACLs cannot be judged. Give seatrial an agent's own address.`;
}
