// A real Docker daemon pulls under the makers' names, over TLS and with tokens. The images hold no programs.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { openEngine } from '../../../dist/harness/containers/engine.js';
import { imageIds, removeImage } from '../../../dist/harness/containers/images/engine-images.js';
import { programImages } from '../../../dist/harness/containers/images/programs.js';
import { connectToHub } from '../../../dist/harness/containers/images/samples/online-engine.js';
import { testFolder } from '../../../scripts/test-folder.ts';
import { findEngine } from '../discovery.ts';
import { privateEngineObstacle } from '../private-engine/engine.ts';
import { writeLayer } from './archive.ts';
import { officialPrograms } from './official.ts';
import { partsOf } from './references.ts';
import { DockerHub } from './samples/docker-hub.ts';

// Only the private engine's view of the network may be changed.
const hasPrivateEngine = (await findEngine()).found === undefined && (await privateEngineObstacle()) === undefined;

describe.runIf(hasPrivateEngine)('on a machine with Docker Hub', () => {
  const { at, resultsIn, seatrial: start } = testFolder();
  const CHECK = 'attach/data-survives-a-new-workload';
  const progress = { say() {}, task: (_title, work) => work() };
  const hub = new DockerHub();
  let engine, env;
  const seatrial = (...args) => start(args, { env, all: true });
  const pulls = () => hub.requests.filter((request) => /^GET .*\/manifests\//.test(request));
  const checkIn = (folder) => resultsIn(folder).checks.find(({ id }) => id === CHECK);

  async function removePulled() {
    for (const name of (await imageIds(engine)).keys()) {
      if (/^(rancher|registry\.k8s\.io)\//.test(name)) await removeImage(engine, name);
    }
  }

  beforeAll(async () => {
    engine = await openEngine({ progress });
    // A build would find only the hub behind the proxy.
    await programImages(engine, ['probe', 'witness'], progress);
    await removePulled();
    const layer = readFileSync(await writeLayer(at('layer'), { empty: { text: '' } }));
    const k3s = [
      'v1.37.2-k3s1',
      'v1.98.9-k3s1',
      'v1.98.10-k3s1',
      'v1.98.10-k3s2',
      'v1.98.10-k3s2-arm64',
      'v1.98.11-rc1-k3s1',
    ];
    for (const name of [...k3s.map((tag) => `rancher/k3s:${tag}`), ...Object.values(officialPrograms)]) {
      const { repository, tag } = partsOf(name);
      hub.publish(repository, tag, [layer], { Entrypoint: ['/empty'] }, engine.architecture);
    }
    env = await connectToHub(engine, hub);
  });
  beforeEach(() => {
    hub.requests.length = 0;
    hub.trouble = undefined;
  });
  afterAll(async () => {
    await removePulled();
    await engine[Symbol.asyncDispose]();
  });

  test('doctor finds the sources, and pulls nothing', async () => {
    const { stdout } = await seatrial('doctor');
    expect(stdout).toMatch(/^ok +k3s-\S+ +official node image/m);
    expect(stdout).toMatch(/^ok +kind-1\.34 +assembled node image\n +kind-\S+ has no source: there is no image/m);
    expect(hub.requests.filter((request) => !request.startsWith('HEAD '))).toEqual([]);
  });

  test.each([
    [429, /rate limit/],
    [503, /503|unavailable/i],
  ])('after a %i, the run is an error, and no other release stands in', async (status, words) => {
    hub.trouble = status;
    const { exitCode, all } = await seatrial('run', 'k3s', '--only', CHECK, '--out', `${status}`);
    expect(all).toMatch(/could not be pulled/);
    expect(all).toMatch(words);
    expect(all).not.toContain('Taking');
    expect(exitCode).toBe(3);
  });

  test('a minor that no registry has is a mistake', async () => {
    const { exitCode, stderr } = await seatrial('run', 'k3s@1.99');
    expect(stderr).toContain('Unknown version 1.99: rancher/k3s has no release of it.');
    expect(exitCode).toBe(2);
  });

  test("a first run of a minor that the catalogue lacks pulls its newest release, and each image's one platform once", async () => {
    await seatrial('run', 'k3s@1.98', '--only', CHECK, '--out', 'first');

    expect(resultsIn('first/k3s-1.98').target.version).toBe('1.98.10+k3s2');
    expect(checkIn('first/k3s-1.98').message).not.toContain('pull');
    const repositories = new Set(pulls().map((request) => /^GET (.*)\/manifests/.exec(request)[1]));
    expect([...repositories]).toEqual(
      expect.arrayContaining(['rancher/k3s', 'sig-storage/hostpathplugin', 'sig-storage/csi-attacher']),
    );
    // The index, and the manifest in it.
    expect(pulls()).toHaveLength(2 * repositories.size);
    expect(pulls().filter((request) => hub.foreign.has(request.split('/').at(-1)))).toEqual([]);
  });
});
