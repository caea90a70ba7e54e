import { unsupported, type Answer, type StepResult } from '../../../harness/sdk/index.ts';

export interface KubeletAnswer {
  node: string;
  /** `unauthenticated` is a 401, `forbidden` a 403, and `unreachable` no answer from the kubelet at all. */
  outcome: 'served' | 'unauthenticated' | 'forbidden' | 'unreachable';
  message: string;
}

type Outcome = KubeletAnswer['outcome'];

/** Reads the answer to a request, relayed by the API server, for a pod that does not exist. */
export function relayedOutcome({ request, status, message, body = message }: Answer & { body?: string }): Outcome {
  if (status === 404 && /pod .*does not exist/.test(message)) return 'served';
  // The API server's own 401 is a Status object, and would be about seatrial's credentials.
  if (status === 401 && body.trim() === 'Unauthorized') return 'unauthenticated';
  // The API server's own 403 has other words, and would be about seatrial's user.
  if (status === 403 && message.startsWith('Forbidden (user=')) return 'forbidden';
  // A kubelet that is slow to shake hands has been reached.
  const slow = /handshake timeout|deadline exceeded/.test(message);
  if (
    status >= 500 &&
    !slow &&
    /error (trying to reach|dialing)|proxy error|no preferred addresses|No agent available/i.test(message)
  ) {
    return 'unreachable';
  }
  if (status === 405 && message.includes('Debug endpoints are disabled')) {
    unsupported('A kubelet has enableDebuggingHandlers off, so it offers neither logs nor exec.');
  }
  throw new Error(`The answer to "${request}" is not one that a kubelet gives: ${status} ${message}`);
}

/** Reads what the probe made of a kubelet's answer to a request for its pods. */
export function probedOutcome({ status, content = '', error }: StepResult): Outcome {
  if (status === 200 && content.includes('"PodList"')) return 'served';
  if (status === 401) return 'unauthenticated';
  if (status === 403) return 'forbidden';
  if (status === undefined && /ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|timeout/i.test(error ?? ''))
    return 'unreachable';
  throw new Error(`The probe could not ask the kubelet: ${error ?? `${status} ${content}`}`);
}
