import type { TimeoutName } from '../../process/timeouts.ts';

export interface Request {
  method: 'GET' | 'PUT' | 'DELETE';
  /** Below /v1. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
  /** No message or log shows them, or the body. */
  headers?: Record<string, string>;
  /** Default: `nomadRequest`. */
  limit?: TimeoutName;
  /**
   * Default: true. Nomad's writes name their object, so a second copy changes nothing, though a second deletion or
   * creation may be refused: see `Answer.resent`. Only a token is made twice, under one name, and is removed by that.
   */
  repeatable?: boolean;
}

export interface Answer {
  status: number;
  /** One line, unless the status is 200. */
  text: string;
  /** An earlier copy of the request may have taken effect, so only a read can tell what a refusal means. */
  resent?: boolean;
  /** It comes from something in front of Nomad, and says nothing of the cluster or its objects. */
  fromProxy?: boolean;
}

export const DENIAL = /Permission denied|ACL token (not found|expired)/;

export function addressOf({ path, query }: Request): string {
  const search = new URLSearchParams(query).toString();
  return `/v1/${path}${search === '' ? '' : `?${search}`}`;
}

export function describeAnswer(request: Request, { status, text }: Answer): string {
  return `${request.method} ${addressOf(request)}: ${status} ${text.slice(0, 500)}`.trim();
}

export function isNotFound({ status, fromProxy }: Answer): boolean {
  return status === 404 && !fromProxy;
}

/** Nomad's own refusal of a token. One that passed through another agent arrives as a 500. */
export function isDenial({ status, text, fromProxy }: Answer): boolean {
  return !fromProxy && (status === 403 || status === 500) && DENIAL.test(text);
}

/** Something in front of Nomad turned the caller away, or sent it to log in. */
export function isProxyRefusal({ status, fromProxy }: Answer): boolean {
  return fromProxy === true && status < 500 && status !== 404 && status !== 429;
}
