import { z } from 'zod';
import { permissionText, permissionTo, type Identity, type Permission } from './bindings.ts';
import type { HttpMethod } from '../../../process/http.ts';
import { isWebPage } from '../../../process/http-response.ts';
import { isServed, type Reply } from './answer.ts';
import type { Api } from '../api.ts';
import { ApiError, requireServed, messageIn } from '../client/errors.ts';
import { jsonRequest, type Credentials } from '../client/transport.ts';

export interface Decision {
  allowed: boolean;
  /** The authorizer's own words. RBAC names a binding; most others say nothing when they allow. */
  reason: string;
}

/** A request for a resource of version v1. */
export interface Call extends Permission {
  query?: Record<string, string>;
  body?: object;
  /** Default: `merge`. */
  patchType?: 'merge' | 'strategic-merge';
}

const METHODS: Record<string, HttpMethod> = { create: 'POST', patch: 'PATCH', delete: 'DELETE' };

function pathOf({ apiGroup, namespace, resource, name, subresource, query }: Call): string {
  const root = apiGroup === '' ? '/api/v1' : `/apis/${apiGroup}/v1`;
  const path = [root, namespace && `namespaces/${namespace}`, resource, name, subresource].filter(Boolean).join('/');
  return query ? `${path}?${new URLSearchParams(query).toString()}` : path;
}

/** Sends single requests as someone, and returns a refusal as data. */
export class RawClient {
  readonly #api: Api;
  readonly #credentials: Credentials;

  constructor(api: Api, credentials: Credentials) {
    this.#api = api;
    this.#credentials = credentials;
  }

  async call(call: Call): Promise<Reply> {
    const reply = await this.send(METHODS[call.verb] ?? 'GET', pathOf(call), call.body, call.patchType);
    return { ...reply, request: permissionText(call) };
  }

  /** For a request that only arranges or observes: when it is not served, there is nothing to judge. */
  async read<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    const reply = await this.call(call);
    if (!isServed(reply))
      throw new ApiError(`Could not ${reply.request} (${reply.status})`, reply.status, reply.message);
    return schema.parse(JSON.parse(reply.body));
  }

  async send(method: HttpMethod, path: string, content?: object, patchType?: string): Promise<Reply> {
    const request = jsonRequest(method, path, content, patchType);
    const response = await this.#api.transport.send(request, this.#credentials);
    const { status, text: body } = response;
    // A login page, or a redirect to one, must not pass for a request that was served.
    if (status < 400 && (status >= 300 || isWebPage(response))) requireServed(request, response);
    return { request: `${method} ${path}`, status, body, message: status < 300 ? '' : messageIn(response) };
  }
}

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean(), reason: z.string().default('') }) });

function attributesOf({ verb, apiGroup: group, resource, subresource, namespace, name }: Permission): object {
  return { verb, group, resource, subresource, namespace, name };
}

/** Asks the authorizers, without making the request. */
export async function decide(
  api: Api,
  { user, groups }: Identity,
  permission: Permission | { verb: string; path: string },
): Promise<Decision> {
  const attributes =
    'path' in permission ? { nonResourceAttributes: permission } : { resourceAttributes: attributesOf(permission) };
  const spec = { user, groups, ...attributes };
  const review = { ...permissionTo('create', 'subjectaccessreviews.authorization.k8s.io'), body: { spec } };
  return (await new RawClient(api, 'administrator').read(review, reviewSchema)).status;
}
