import { expect, onTestFinished, test, vi } from 'vitest';
import { notYet } from '../../../process/waiting.ts';
import { Scope } from '../../../sdk/scope.ts';
import { withTimeouts } from '../../../process/timeouts.ts';
import { fakeServer } from '../samples/fake-api.ts';
import { Informer } from './informer.ts';
import { Transport } from './transport.ts';

const pod = (name, version) => ({ metadata: { name, resourceVersion: String(version) } });
const patiently = { timeout: 30_000 };

/** The test itself says what each watch delivers. */
async function watched() {
  const state = { items: [pod('first', 1)], version: 1, status: 200, lists: 0, watches: [] };
  const server = await fakeServer(({ url }, response) => {
    const query = new URL(url, 'http://localhost').searchParams;
    if (query.has('watch')) {
      response.flushHeaders();
      const send = (type, object) => response.write(`${JSON.stringify({ type, object })}\n`);
      return state.watches.push({ from: query.get('resourceVersion'), send, response });
    }
    state.lists++;
    const list = { metadata: { resourceVersion: String(state.version) }, items: state.items, message: 'no lists' };
    return response.writeHead(state.status).end(JSON.stringify(list));
  });
  const transport = Transport.of(server.kubeconfig);
  const informer = await Informer.start(transport, { apiVersion: 'v1', kind: 'Pod', plural: 'pods' });
  onTestFinished(() => {
    informer[Symbol.dispose]();
    server[Symbol.dispose]();
  });
  const watch = async (index) => {
    await expect.poll(() => state.watches[index], patiently).toBeDefined();
    return state.watches[index];
  };
  const shows = (...names) =>
    expect.poll(() => informer.list().map(({ metadata }) => metadata.name), patiently).toEqual(names);
  return { state, informer, watch, shows };
}

test.each(['end', 'destroy'])('a watch is resumed where it was, after its %s', async (ending) => {
  const { state, watch, shows } = await watched();
  (await watch(0)).send('ADDED', pod('second', 2));
  await shows('first', 'second');
  (await watch(0)).response[ending]();
  expect((await watch(1)).from).toBe('2');
  (await watch(1)).send('DELETED', pod('first', 3));
  await shows('second');
  expect(state.lists).toBe(1);
});

test('a watch that has expired is followed by a list', async () => {
  const { state, watch, shows } = await watched();
  Object.assign(state, { items: [pod('later', 9)], version: 9 });
  (await watch(0)).send('ERROR', { code: 410 });
  expect((await watch(1)).from).toBe('9');
  await shows('later');
});

test('a watch that stays open and silent does not hide a change', async () => {
  const { state, watch, shows } = await watched();
  await watch(0);
  state.items = [pod('unannounced', 2)];
  await shows('unannounced');
});

test('no wait fails on what only a watch has shown', async () => {
  const { state, informer } = await watched();
  state.items = [pod('unannounced', 2)];
  const scope = new Scope();
  scope.confirmBy(() => informer.reread());
  const diagnose = () => [{ certain: true, finding: { key: 'nobody made it', summary: 'Nobody made it.' } }];
  const found = await scope.waitFor('the pod', () => informer.get('unannounced') ?? notYet('none'), { diagnose });
  expect(found.metadata.name).toBe('unannounced');
});

test('objects that can no longer be listed are not shown as they were', async () => {
  const { state, informer } = await watched();
  state.status = 403;
  await expect(informer.reread()).rejects.toThrow('no lists');
  expect(() => withTimeouts({ health: 0 }, () => informer.list())).toThrow('Could not list pods: no lists');
});

test('an outage that ended while nobody looked is no error', async () => {
  const { state, informer, shows } = await watched();
  state.status = 403;
  await expect(informer.reread()).rejects.toThrow('no lists');
  Object.assign(state, { status: 200, items: [pod('later', 2)] });
  const clock = vi.spyOn(performance, 'now').mockReturnValueOnce(performance.now() + 60_000);
  expect(withTimeouts({ health: 0 }, () => informer.list())).toHaveLength(1);
  clock.mockRestore();
  await shows('later');
});
