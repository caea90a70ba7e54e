import type { Control, ControlRun, Exception } from '../../harness/sdk/index.ts';
import { asImpersonatingUser } from './impersonating-user.ts';
import { behindFrontEnd, type KubernetesBehaviour } from './kubernetes-front-end.ts';

function frontEnd(behaviour: KubernetesBehaviour): Control['external'] {
  return { route: (fixtures, directory) => behindFrontEnd(fixtures, directory, behaviour) };
}

/** Whether the front end did each of these to at least one request. */
export function frontEndDid(...actions: string[]): (run: ControlRun) => boolean {
  return ({ settings }) => actions.every((action) => settings.some((line) => line.includes(`, ${action} `)));
}

const TLS_ENDS_EARLY: Exception = {
  checks: [
    'node-auth/bootstrap-token-joins-a-node',
    'node-auth/nodes-renew-their-certificates',
    'nodes/certificates-are-renewed',
  ],
  outcome: 'skipped',
  reason: /certificate/,
};

/** Ways to reach a healthy Kubernetes cluster. */
export const accessControls: Control[] = [
  {
    id: 'unreliable-front-end',
    title:
      'A proxy terminates TLS, adds latency, answers some requests with 429, 502 or 503, drops connections, cuts watches and keeps some silent.',
    distributions: ['kind', 'k3s'],
    external: frontEnd({
      latencyMs: 150,
      every: { 429: 53, 502: 101, 503: 103, reset: 107, 'lost answer': 109 },
      watchesLastMs: 4000,
      silentWatches: /\/(volumeattachments|services)\?/,
    }),
    exceptions: [TLS_ENDS_EARLY],
    tookEffect: frontEndDid('429', '502', '503', 'reset', 'lost answer', 'cut watch', 'silent watch'),
  },
  {
    id: 'impersonation-is-dropped',
    title: 'A proxy removes the impersonation headers, so every such request arrives as the administrator.',
    distributions: ['kind', 'k3s'],
    external: frontEnd({ dropsImpersonation: true }),
    exceptions: [
      TLS_ENDS_EARLY,
      { checks: ['node-auth/nodes-{can,cannot,create,get}-*'], outcome: 'skipped', reason: /[Ii]mpersonation/ },
    ],
    tookEffect: frontEndDid('dropped impersonation'),
  },
  {
    id: 'short-lived-tokens',
    title: 'Tokens come from a credential plugin and last six seconds, and the plugin does not say when they expire.',
    distributions: ['kind', 'k3s'],
    external: frontEnd({ tokensLastMs: 6000 }),
    exceptions: [TLS_ENDS_EARLY],
    tookEffect: frontEndDid('401'),
  },
  {
    id: 'user-with-as',
    title: "The kubeconfig's user has `as` and `as-groups`, and is an administrator only by those groups.",
    distributions: ['kind', 'k3s'],
    external: { route: asImpersonatingUser },
  },
];
