import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { resolveTarget } from '../../dist/harness/config/catalogue.js';
import { callEngine } from '../../dist/harness/containers/api.js';
import { docker } from '../../dist/harness/containers/client.js';
import { Container } from '../../dist/harness/containers/container.js';
import { openEngine } from '../../dist/harness/containers/engine.js';
import { nodeImages } from '../../dist/harness/distributions/node-images.js';
import { withTimeouts } from '../../dist/harness/process/timeouts.js';

let engine, container;
beforeAll(async () => {
  const progress = { say: console.log, task: (_, work) => work() };
  engine = await openEngine({ progress });
  const { start } = await nodeImages(engine, resolveTarget('nomad@1.11'), progress);
  container = new Container(engine, `${engine.runName}-idle`);
  const options = ['--detach', '--network=none', `--name=${container.name}`, '--entrypoint=sh'];
  await docker(engine, ['run', ...options, start.reference, '-c', 'echo first; echo second; exec sleep infinity']);
});
afterAll(() => engine?.[Symbol.asyncDispose]());

const sh = (script, options?) => container.exec(['sh', '-c', script], options);

test('a command gives its exit code and each of its outputs', async () => {
  expect(await sh('echo out; echo err >&2; exit 7')).toMatchObject({ exitCode: 7, stdout: 'out\n', stderr: 'err\n' });
});

test.each([undefined, '', '€'.repeat(1e6)])('input %# arrives whole, and ends', async (input) => {
  const { stdout, failure } = await sh('cat', { input });
  expect([failure, stdout === (input ?? '')]).toEqual(['', true]);
});

test('a file arrives whole, and a command may leave it unread', async () => {
  const [inputFile, content] = [join(engine.workDirectory, 'input'), randomBytes(30e6)];
  writeFileSync(inputFile, content);
  expect((await sh('sha256sum', { inputFile })).stdout).toContain(createHash('sha256').update(content).digest('hex'));
  expect((await sh('exit 3', { inputFile })).exitCode).toBe(3);
});

test('a command that leaves its input unread keeps its complaint', async () => {
  expect(await sh('echo no >&2; exit 1', { input: 'x'.repeat(5e6) })).toMatchObject({ exitCode: 1, stderr: 'no\n' });
});

test('a command has no exit code after its time limit', async () => {
  const late = await withTimeouts({ nodeCommand: 500 }, () => sh('sleep 60', { limit: 'nodeCommand' }));
  expect(late).toMatchObject({ exitCode: undefined, failure: expect.stringContaining('timeouts.nodeCommand') });
});

test('a command ends at the signal, with its reason', async () => {
  const stoppable = new Container({ address: engine.address, signal: AbortSignal.timeout(500) }, container.name);
  await expect(stoppable.exec(['sleep', '60'])).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('no command has an exit code in a container that is paused or absent', async () => {
  await container.pause();
  const paused = await sh('true').finally(() => container.unpause());
  const absent = await new Container(engine, `${engine.runName}-absent`).exec(['true']);
  expect([paused.exitCode, absent.exitCode]).toEqual([undefined, undefined]);
});

test('the log is plain text', async () => {
  expect(await container.logs(10)).toBe('first\nsecond\n');
});

test("the archive of `folder/.` holds the folder's content, with its links and modes", async () => {
  await sh(
    'mkdir /from /to && printf "#!/bin/sh\\necho ran" >/from/program && chmod +x /from/program && ln -s program /from/link',
  );
  const archive = await container.archiveOf('/from/.');
  await callEngine(engine, 'copy', (api) => api.getContainer(container.name).putArchive(archive, { path: '/to' }));
  expect(await container.output(['sh', '-c', 'readlink /to/link && /to/link'])).toBe('program\nran');
});
