import { z } from 'zod';
import { messageOf as plainMessageOf } from '../../../process/errors.ts';
import { isWebPage, plainWords, type HttpResponse } from '../../../process/http-response.ts';
import type { Credentials } from './transport.ts';

const statusSchema = z.object({ message: z.string().min(1) });

/** The message of a Status object, or else what stands in its place. */
export function messageIn(response: HttpResponse): string {
  try {
    return statusSchema.parse(JSON.parse(response.text)).message;
  } catch {
    return plainWords(response);
  }
}

/** A request that was answered, and not served. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  /** The server's own words. */
  readonly answer: string;

  constructor(subject: string, status: number, answer: string, advice = '') {
    super(`${subject}: ${answer.replaceAll(/\s+/g, ' ').replace(/\.?\s*$/, '.')}${advice}`);
    this.status = status;
    this.answer = answer;
  }

  /** The same, in a sentence that says what the request was for. */
  about(subject: string, advice?: string): ApiError {
    return new ApiError(subject, this.status, this.answer, advice);
  }
}

/** A login page comes with the status 200. */
export function requireServed(
  request: { method: string; path: string },
  response: HttpResponse,
  as: Credentials = 'administrator',
): HttpResponse {
  const { status } = response;
  if (status < 300 && !isWebPage(response)) return response;
  const isKubeconfigs = as === 'administrator' || (typeof as === 'object' && 'impersonate' in as);
  const answer =
    status === 401 && isKubeconfigs ? "the kubeconfig's credentials are not accepted (401)" : messageIn(response);
  throw new ApiError(`The request ${request.method} ${request.path.split('?')[0]} failed`, status, answer);
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** For `catch`: an object that is not there is undefined. */
export function unlessGone(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
}

/** Why a request failed, for a sentence that already says what the request was for. */
export function messageOf(error: unknown): string {
  return error instanceof ApiError ? error.answer : plainMessageOf(error);
}
