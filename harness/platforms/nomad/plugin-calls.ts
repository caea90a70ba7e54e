import type { TimeoutName } from '../../process/timeouts.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { fail } from '../../sdk/verdict.ts';
import { isPending } from '../csi-answers.ts';
import { rejectHostLimit } from '../host-limits.ts';
import { unexpected, type Api } from './api.ts';
import { POLLING, requireInService, type NomadCluster } from './cluster.ts';
import { isVerdict } from './diagnosis/stalls.ts';
import { describeAnswer, type Answer, type Request } from './request.ts';

/** Nomad passes a plugin's "still at work" on to its caller. CSI has the caller ask again, until there is a result. */
export function sendUntilFinal(api: Api, scope: Scope, request: Request, limit: TimeoutName): Promise<Answer> {
  let resent = false;
  const ask = async (): Promise<Answer | NotYet> => {
    const answer = await api.send({ ...request, limit });
    const result = { ...answer, resent: resent || answer.resent === true };
    resent = true;
    return answer.status === 500 && isPending(answer.text) ? notYet(answer.text) : result;
  };
  const what = `the plugin to finish ${request.method} /v1/${request.path}`;
  return scope.waitFor(what, ask, { intervalMs: 4 * POLLING.intervalMs, limit });
}

export interface RefusedCall {
  object: 'volume' | 'snapshot';
  verb: string;
  request: Request;
  answer: Answer;
  /** The clients that serve the volume. */
  nodes: string[];
}

/** Fails the check if the answer is the last word of Nomad or its plugin. Anything else is an error. */
export async function failCall(cluster: NomadCluster, call: RefusedCall): Promise<never> {
  const { object, verb, request, answer, nodes } = call;
  if (!isVerdict(answer)) throw unexpected(request, answer);
  rejectHostLimit(answer.text);
  await requireInService(cluster, nodes);
  fail({
    key: `${object}: cannot ${verb}`,
    summary: `Nomad could not ${verb} a ${object} of a healthy plugin.`,
    facts: { answer: describeAnswer(request, answer), see: "the plugin's log and the server's in the evidence" },
  });
}
