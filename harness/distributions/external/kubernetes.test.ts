import { expect, test } from 'vitest';
import { fakeApi } from '../../platforms/kubernetes/samples/fake-api.ts';
import { connectToKubernetes } from './kubernetes.ts';

test.each([
  ['a 401 with no body', [401, ''], /credentials/],
  ['a login page', [200, '<!doctype html>\n<form>Sign in</form>'], /not that of a Kubernetes API server|web page/],
  ["another service's JSON", [200, { hello: 'world' }], /not that of a Kubernetes API server/],
])('%s in place of the version is one sentence', async (_, reply, why) => {
  using api = await fakeApi({ 'GET /version': () => reply });
  const options = { target: {}, directory: api.folder, signal: new AbortController().signal };

  const { message } = await connectToKubernetes({ kubeconfigs: [api.kubeconfig], context: 'fake' }, options).catch(
    (error) => error,
  );

  expect(message).toMatch(/^Could not read the version of the context [^\n<{]*$/);
  expect(message).toMatch(why);
  expect(message).not.toContain('undefined');
});
