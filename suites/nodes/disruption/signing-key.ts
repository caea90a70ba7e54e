import { z } from 'zod';
import { fail, isServed, permissionTo, skip, unsupported, type Fixtures } from '../../../harness/sdk/index.ts';

/** Requires that the key has changed and that what the old one signed is still trusted. Returns what was seen. */
export type KeyRotation = () => Promise<string>;

const headerSchema = z.object({ kid: z.string().optional() });
const reviewSchema = z.object({
  status: z.object({ authenticated: z.boolean().optional(), error: z.string().optional() }),
});

export function keyIdOf(token: string): string | undefined {
  return headerSchema.parse(JSON.parse(Buffer.from(token.split('.')[0] ?? '', 'base64url').toString())).kid;
}

/** On Kubernetes, the key changes along with the certificates. So call this before they are renewed. */
export async function noteKubernetesKey({ kube, timeouts }: Fixtures): Promise<KeyRotation> {
  const newToken = (): Promise<string> =>
    kube.createToken(kube.serviceAccount, { expirationSeconds: Math.max(600, Math.ceil(timeouts.check / 1000)) });

  /** By a review, since a front end may let no token through. Undefined if it is accepted. */
  async function whyRefused(token: string): Promise<string | undefined> {
    const review = permissionTo('create', 'tokenreviews.authentication.k8s.io');
    const reply = await kube.call({ ...review, body: { spec: { token } } });
    if (!isServed(reply)) throw new Error(`Could not ${reply.request}: ${reply.status} ${reply.message}`);
    const { authenticated, error = 'not authenticated' } = reviewSchema.parse(JSON.parse(reply.body)).status;
    return authenticated ? undefined : error;
  }

  const old = await newToken();
  // Nobody asks about it before the rotation, since the API server would keep the answer.
  return async () => {
    const fresh = await newToken();
    if (keyIdOf(fresh) === keyIdOf(old)) skip('The rotation kept the key that signs tokens.');
    const [ofOld, ofFresh] = await Promise.all([whyRefused(old), whyRefused(fresh)]);
    if (ofFresh !== undefined) {
      fail({
        key: 'tokens: the new key is not trusted',
        summary: 'Since the rotation, the API server refuses the tokens that it signs itself.',
        facts: { key: keyIdOf(fresh) ?? '', answer: ofFresh },
        fix: "Add the new public key to every API server's --service-account-key-file before any signs with it.",
      });
    }
    if (ofOld !== undefined) {
      fail({
        key: 'tokens: the old key is not trusted',
        summary: 'Since the rotation, the API server refuses the tokens that running pods hold.',
        facts: { key: keyIdOf(old) ?? '', answer: ofOld },
        fix: 'Keep the old public key in --service-account-key-file until every token that it signed has been replaced.',
      });
    }
    return 'Tokens come from a new key, and those of both keys are accepted.';
  };
}

const keysSchema = z.array(
  z.object({ KeyID: z.string(), State: z.string().optional(), Active: z.boolean().optional() }),
);

/** Nomad rotates through its API, so the function that this returns does that first. */
export function nomadKeyRotation({ nomad, waitFor }: Fixtures): KeyRotation {
  const keys = async (): Promise<z.infer<typeof keysSchema>> =>
    keysSchema.parse(await nomad.list('operator/keyring/keys'));
  const activeKey = async (): Promise<string | undefined> =>
    (await keys()).find(({ State, Active }) => State === 'active' || Active)?.KeyID;
  return async () => {
    if ((await nomad.rights()) === 'limited') skip('Only a management token may rotate the keyring.');
    const { status } = await nomad.send({ method: 'GET', path: 'operator/keyring/keys' });
    if (status === 404) unsupported('This Nomad has no keyring, and signs no identities.');
    const old = await activeKey();

    await nomad.write('operator/keyring/rotate');

    await waitFor('a new key to be active', async () => (await activeKey()) !== old);
    if (!(await keys()).some(({ KeyID }) => KeyID === old)) {
      fail({
        key: 'tokens: the old key is not trusted',
        summary: 'The rotation removed the key that signed the identities of running allocations.',
        facts: { key: old ?? '' },
      });
    }
    return 'A new key is active, and the old one is still in the keyring.';
  };
}
