import type { Identity } from '../../checks/grants.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { fail, skip } from '../../checks/verdict.ts';
import { recognitionText } from '../../diagnosis/callers.ts';
import { TOKENS_ARE_NOT_ACCEPTED, userOf, whyNotTrusted } from '../../diagnosis/node-certificates.ts';
import { limitMs } from '../../process/timeouts.ts';
import type { Api } from '../api.ts';
import { Caller, type KeyPair } from '../caller.ts';
import type { KubernetesSite } from '../site.ts';
import { whoAmI } from '../who-am-i.ts';
import { Furnisher } from './belongings.ts';

const GO_DIRECT = "Use a kubeconfig with the API server's own address.";

async function clientAuthorities(api: Api): Promise<string | undefined> {
  const fieldSelector = 'metadata.name=extension-apiserver-authentication';
  const { items } = await api.core.listNamespacedConfigMap({ namespace: 'kube-system', fieldSelector });
  return items[0]?.data?.['client-ca-file'];
}

/** Whom the API server takes the holder for. Skips the check where a front end keeps the certificate from arriving. */
export async function holderOf(api: Api, keyPair: KeyPair): Promise<Identity> {
  const user = userOf(keyPair.cert);
  const withIt = await whoAmI(new Caller(api, keyPair));
  if (user !== undefined && withIt.user === user) {
    if (withIt.groups) return { user, groups: withIt.groups };
    throw new Error(`Could not learn the groups of ${user}: ${withIt.message}`);
  }
  const [without, authorities] = await Promise.all([whoAmI(new Caller(api, 'anonymous')), clientAuthorities(api)]);
  const finding = whyNotTrusted({ certificate: keyPair.cert, withIt, without, clientAuthorities: authorities });
  if (finding) fail(finding);
  return skip(
    `The client certificate of ${user} does not reach the API server, as when a front end ends TLS: a request with it ${recognitionText(withIt)}. ${GO_DIRECT}`,
  );
}

/** Waits until the API server takes a new bootstrap token for its user. Skips the check where no token arrives. */
export async function untilAccepted(site: KubernetesSite, scope: Scope, bearer: Caller, user: string): Promise<void> {
  const swallowed = (seen: string): never =>
    skip(`A bootstrap token does not reach the API server, so it cannot ask for a certificate: ${seen}. ${GO_DIRECT}`);

  /** Every API server accepts the token of a service account, so one that is refused never arrived. */
  async function requireTokensArrive(): Promise<void> {
    const seen = await whoAmI(new Caller(site.api, { token: await new Furnisher(site, scope).tokenWithNoRole() }));
    if (seen.user?.startsWith(`system:serviceaccount:${site.namespace}:`)) return;
    swallowed(`even a request with the token of a service account ${recognitionText(seen)}`);
  }

  let tokensArrive: Promise<void> | undefined;
  await scope.until(
    'the API server to accept a new bootstrap token',
    async () => {
      const seen = await whoAmI(bearer);
      if (seen.status === 401) return notYet('401 Unauthorized');
      return seen.user === user || swallowed(`a request with it ${recognitionText(seen)}`);
    },
    {
      limit: 'apiServerCache',
      intervalMs: 250,
      async diagnose(waitedMs) {
        if (waitedMs < limitMs('refusal')) return [];
        await (tokensArrive ??= requireTokensArrive());
        return [{ finding: TOKENS_ARE_NOT_ACCEPTED, certain: false }];
      },
    },
  );
}
