import type { Identity } from './bindings.ts';

/** What the API server said to a request. */
export interface Answer {
  /** `get secrets seatrial/name`. */
  request: string;
  status: number;
  /** Why it was not served. Empty when it was. */
  message: string;
}

export interface Reply extends Answer {
  body: string;
}

export function isServed({ status }: Answer): boolean {
  return status < 300;
}

/** A reply without its body, which may hold a token or a secret. */
export function answerIn({ request, status, message }: Reply): Answer {
  return { request, status, message };
}

/** Whom the API server took a request for, as far as its answer tells. */
export type Recognition = Partial<Identity> & Pick<Answer, 'status' | 'message'>;

/** Completes "a request …": `arrived as admin`, or `was answered with 401 Unauthorized`. */
export function recognitionText({ user, status, message }: Recognition): string {
  if (user !== undefined) return `arrived as ${user}`;
  return `was answered with ${status} ${message.replace(/\.$/, '')}`;
}
