import {
  isHostLimit,
  isLasting,
  isOurOwn,
  refusalFinding,
  refusalIn,
  requestText,
  standingRefusals,
} from '../../../harness/sdk/index.ts';
import type { AuditEntry, Finding } from '../../../harness/sdk/index.ts';
import { whyNotReady } from '../../node-auth/diagnosis/kubelet-requests.ts';
import { joinRefusal } from '../../node-auth/diagnosis/kubeadm-join.ts';

const EXITS_OF_A_LOOP = 4;
/** In the words of seatrial's supervisor, and of systemd. */
const EXIT = /^.*(?:the agent exited with status|Main process exited, code=exited).*\n?/m;

/** The finding, if the agent has exited again and again since its log was `earlier`. */
export function agentKeepsExiting(node: string, earlier: string, log: string): Finding | undefined {
  const known = new Set(earlier.split('\n').filter((line) => !EXIT.test(line)));
  const lines = log.split('\n');
  const since = lines.slice(lines.findLastIndex((line) => /\d\d:\d\d:\d\d/.test(line) && known.has(line)) + 1);
  const runs = since.join('\n').split(EXIT);
  const said = runs.at(-2)?.trim().split('\n').slice(-3).join('\n').slice(0, 1000) ?? '';
  if (runs.length <= EXITS_OF_A_LOOP || isHostLimit(said)) return undefined;
  return {
    key: 'agent-keeps-exiting',
    summary: `Since its reboot, the agent of ${node} keeps exiting.`,
    facts: { log: said },
    fix: 'Make all that the agent needs at every boot, or keep it on a disk: a reboot empties /run and /tmp, and drops mounts.',
  };
}

/** The lasting refusal, among the requests since a machine began to join, that keeps it out. */
export function whyNotJoined(entries: readonly AuditEntry[], otherNodes: string[]): Finding | undefined {
  const ofKubeadm = entries.filter((entry) => entry.userAgent.startsWith('kubeadm/') && !isOurOwn(entry));
  const refusal = standingRefusals(ofKubeadm).find(isLasting);
  return refusal ? kubeadmRefusal(refusal) : whyNotReady(entries, otherNodes);
}

/** The refusal that a program which joins a node gave up at. */
export function refusedJoin(output: string): Finding | undefined {
  const refusal = refusalIn(output);
  return refusal && kubeadmRefusal(refusal);
}

function kubeadmRefusal(refusal: Parameters<typeof refusalFinding>[0]): Finding {
  if (refusal.user.startsWith('system:bootstrap:')) return joinRefusal(refusal);
  const finding = refusalFinding(refusal, 'No node can join');
  if (refusal.user !== 'system:anonymous' || requestText(refusal) !== 'get configmaps') return finding;
  return {
    ...finding,
    fix: "Let system:anonymous get the ConfigMap kube-public/cluster-info, as kubeadm's Role kubeadm:bootstrap-signer-clusterinfo does, or join with a discovery file.",
  };
}
