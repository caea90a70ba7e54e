// Which image a run uses, against an engine that lives in memory.
import { mkdir, writeFile } from 'node:fs/promises';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { officialNodeImage, resolveTarget } from '../../config/catalogue.ts';
import { cachePath } from '../cache.ts';
import type { Engine } from '../engine.ts';
import { setTimeouts } from '../../process/timeouts.ts';
import { forExternal, fromEngine } from '../../run/image-delivery.ts';
import { ImageUnavailable } from './image.ts';
import { officialPrograms } from './official.ts';
import { programImages, programReference, programSource } from './programs.ts';
import { qualified } from './references.ts';
import { nodeImages, nodeReferences, sourceOf as sourceAmong } from '../../distributions/node-images.ts';
import { lackOf, sourcesOf } from './sources.ts';
import { archiveName, officialImage } from './store.ts';

const machine = vi.hoisted(() => ({
  /** The architecture of each image in the engine. */
  images: new Map<string, string>(),
  /** What the client prints for a pull that fails. */
  refusal: (_reference: string): string | undefined => undefined,
  pulls: [] as string[],
  hasConda: true,
}));

vi.mock('../client.ts', async (original) => {
  const answer = (stdout = '', failure = '') => ({ exitCode: failure ? 1 : 0, stdout, stderr: failure, failure });
  async function tryDocker(_engine: unknown, args: string[]) {
    const [command, last] = [args[0], args.at(-1) ?? ''];
    if (command === 'load') return answer('Loaded image ID: sha256:1');
    if (command !== 'pull') throw new Error(`Unexpected: docker ${args.join(' ')}`);
    machine.pulls.push(last);
    const refusal = machine.refusal(last);
    if (refusal === undefined) machine.images.set(last, 'amd64');
    return answer('', refusal && `Command failed with exit code 1: docker pull\n${refusal}`);
  }
  const docker = async (engine: unknown, args: string[]) => (await tryDocker(engine, args)).stdout;
  return { ...(await original<object>()), tryDocker, docker };
});
vi.mock('./engine-images.ts', () => ({
  inspectImage: async (_engine: unknown, name: string) =>
    machine.images.has(name) ? { id: 'sha256:1', architecture: machine.images.get(name) } : undefined,
  tagImage: async (_engine: unknown, _name: string, reference: string) => void machine.images.set(reference, 'amd64'),
}));
vi.mock('./registry-client.ts', () => ({
  Repository: class {
    constructor(readonly reference: string) {}
    async digestOf() {
      if (machine.refusal(this.reference)) throw new Error('no answer');
      return 'sha256:1';
    }
  },
}));
vi.mock('./conda.ts', async (original) => ({
  ...(await original<object>()),
  condaClient: async () => (machine.hasConda ? 'micromamba' : undefined),
}));
vi.mock('../private-engine/debian.ts', async (original) => ({
  ...(await original<object>()),
  hasDebianRoot: async () => true,
}));

const progress = { say: vi.fn(), task: <T>(_title: string, work: () => Promise<T>) => work() };
const engineWith = (traits: Partial<Engine> = {}) =>
  ({
    address: { host: 'unix:///absent.sock', client: 'docker', env: {} },
    architecture: 'amd64',
    nativeArchitecture: 'amd64',
    isPrivate: false,
    progress,
    ...traits,
  }) as Engine;

beforeEach(async () => {
  Object.assign(machine, { images: new Map(), refusal: () => undefined, pulls: [], hasConda: true });
  setTimeouts({ pullRetry: 0 });
  vi.stubEnv('SEATRIAL_CACHE', testFolder().path);
  for (const name of ['SEATRIAL_IMAGES', 'SEATRIAL_PREBUILT', 'SEATRIAL_OFFLINE']) vi.stubEnv(name, undefined);
});

const sourceOf = (engine, target) => sourceAmong(sourcesOf(engine), target);
const [kind, k3s, nomad] = [resolveTarget('kind@1.31'), resolveTarget('k3s'), resolveTarget('nomad')];
const kindImage = qualified(officialNodeImage(kind) ?? '');
const subject = (csiDriver: typeof kind.csiDriver) => ({ ...kind, csiDriver });
const refuseAll = (words: string) => void (machine.refusal = () => words);

// The first request of Docker's own image store, of containerd's (the default of Docker 29) and of Podman.
const classic = 'Error response from daemon: Get "https://r.example/v2/":';
const resolving = 'Error response from daemon: failed to resolve reference "r.example/a:1":';
const containerd = `${resolving} failed to do request: Head "https://r.example/v2/a/manifests/1":`;
const podman =
  'Error: initializing source docker://r.example/a:1: pinging container registry r.example: Get "https://r.example/v2/":';
const OFFLINE = `${classic} dial tcp: lookup r.example: no such host`;

describe('a pull that fails', () => {
  test.each([
    `${classic} net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)`,
    `${classic} context deadline exceeded`,
    `${containerd} net/http: TLS handshake timeout`,
    `${podman} dial tcp 192.0.2.1:443: i/o timeout`,
    `${classic} dial tcp: lookup r.example on 192.0.2.53:53: read udp 192.0.2.9:4000->192.0.2.53:53: i/o timeout`,
    'docker pull did not end within 900 s.',
    `${containerd} read tcp 192.0.2.9:4000->192.0.2.1:443: read: connection reset by peer`,
    `${classic} dial tcp 192.0.2.1:443: connect: connection refused`,
    `${classic} EOF`,
    `${classic} tls: failed to verify certificate: x509: certificate signed by unknown authority`,
    `${classic} proxyconnect tcp: dial tcp: lookup proxy.example: no such host`,
    `${resolving} unexpected status from HEAD request to https://r.example/v2/a/manifests/1: 503 Service Unavailable`,
    'Error response from daemon: received unexpected HTTP status: 502 Bad Gateway',
    'Error response from daemon: error from registry: You have reached your unauthenticated pull rate limit.',
    'Error response from daemon: toomanyrequests: slow down',
    'Error response from daemon: unauthorized: incorrect username or password',
    `${resolving} failed to authorize: failed to fetch anonymous token: Get "https://auth.example/token": dial tcp: lookup auth.example: no such host`,
    'error pulling image configuration: download failed after attempts=6: dial tcp: lookup cdn.example: no such host',
    'failed to copy: httpReadSeeker: failed open: content at https://r.example/v2/a/blobs/sha256:1 not found: not found',
    'Cannot connect to the Docker daemon at unix:///absent.sock. Is the docker daemon running?',
    'write /var/lib/docker/tmp/blob: no space left on device',
    'Words that no client has used so far.',
  ])('is an error, and nothing stands in: %s', async (words) => {
    refuseAll(words);
    const choices = [
      ...[k3s, kind, nomad].map((target) => () => sourceOf(engineWith(), target)),
      () => nodeImages(engineWith(), kind, progress),
      () => fromEngine(engineWith(), subject('auto'), progress).hasHostpath(),
      () => programSource(engineWith(), 'csi-attacher'),
      () => programImages(engineWith(), ['csi-attacher'], progress),
    ];
    for (const choose of choices) {
      const error = await choose().catch((thrown: unknown) => thrown);
      expect(error).toMatchObject({ name: 'Error', message: expect.stringContaining(`could not be pulled: ${words}`) });
    }
  });

  test.each([
    OFFLINE,
    'Error response from daemon: Get https://r.example/v2/: dial tcp: lookup r.example on 127.0.0.53:53: server misbehaving',
    `${containerd} dial tcp: lookup r.example: Temporary failure in name resolution`,
    `${containerd} dial tcp: lookup r.example on [::1]:53: read udp [::1]:4000->[::1]:53: read: connection refused`,
    `${podman} dial tcp: lookup r.example on 192.0.2.53:53: dial udp 192.0.2.53:53: connect: network is unreachable`,
    `${classic} dial tcp 192.0.2.1:443: connect: network is unreachable`,
    `${podman} dial tcp 192.0.2.1:443: connect: no route to host`,
    `${containerd} dialing r.example:443 container via direct connection: connecting to r.example:443: dial tcp: lookup r.example: no such host`,
    'Error response from daemon: manifest for r.example/a:1 not found: manifest unknown: manifest unknown',
    `${resolving} r.example/a:1: not found`,
    'no matching manifest for linux/arm64/v8 in the manifest list entries',
    'Error: choosing an image from manifest list docker://r.example/a:1: no image found in image index for architecture "arm64"',
  ])('for want of any registry, or of the image, lets another stand in: %s', async (words) => {
    refuseAll(words);
    const engine = engineWith();
    await expect(sourceOf(engine, k3s)).rejects.toThrow(ImageUnavailable);
    expect(await sourceOf(engine, kind)).toBe('assembled');
    expect(await fromEngine(engine, subject('auto'), progress).hasHostpath()).toBe(false);
    expect(await lackOf(engine, 'a:1')).toContain(words);
  });

  test('for a moment, in DNS, does not make the machine count as offline', async () => {
    const refusals = [`${classic} dial tcp: lookup r.example on 127.0.0.53:53: server misbehaving`];
    machine.refusal = () => refusals.pop();
    expect(await officialImage(engineWith(), 'a:1')).toMatchObject({ origin: 'official' });
  });

  test('is tried again for the next target, but a machine with no network is asked once', async () => {
    const engine = engineWith();
    refuseAll(`${classic} EOF`);
    await expect(officialImage(engine, 'a:1')).rejects.toThrow('SEATRIAL_OFFLINE');
    refuseAll(OFFLINE);
    for (const _ of [1, 2]) expect(await officialImage(engine, 'a:1')).toContain('no such host');
    expect(machine.pulls).toHaveLength(2);
  });
});

describe.each([
  ['the private engine', { isPrivate: true }, undefined],
  ['SEATRIAL_OFFLINE', {}, '1'],
])('with %s', (name, traits, offline) => {
  test('no registry is asked, and the reason says so', async () => {
    vi.stubEnv('SEATRIAL_OFFLINE', offline);
    machine.refusal = () => expect.unreachable();
    await expect(sourceOf(engineWith(traits), k3s)).rejects.toMatchObject({
      name: 'ImageUnavailable',
      message: expect.stringContaining(name),
    });
    expect(await sourceOf(engineWith(traits), kind)).toBe('assembled');
  });
});

describe('an official image', () => {
  test('that the engine has is not pulled, unless it is for another architecture', async () => {
    machine.images.set('r.example/a:1', 'amd64').set('r.example/b:1', 'arm64');
    for (const reference of ['r.example/a:1', 'r.example/b:1']) {
      expect(await officialImage(engineWith(), reference)).toMatchObject({ reference, origin: 'official' });
    }
    expect(machine.pulls).toEqual(['r.example/b:1']);
  });

  test('that an earlier run left in the private engine is not used, and one that `images --load` brought is', async () => {
    machine.images.set('r.example/a:1', 'amd64');
    expect(await officialImage(engineWith({ isPrivate: true }), 'r.example/a:1')).toContain('has no registry');
    await mkdir(cachePath('built'));
    await writeFile(cachePath('built', archiveName('r.example/a:1', 'amd64')), '');
    expect(await officialImage(engineWith({ isPrivate: true }), 'r.example/a:1@sha256:2')).toMatchObject({
      reference: 'r.example/a:1',
    });
  });

  test("comes from the user's registry by digest, then by tag, and never from its makers'", async () => {
    machine.refusal = (reference) => (reference.includes('@') ? 'manifest unknown' : undefined);
    expect(await officialImage(engineWith({ registry: 'm.example' }), 'r.example/a:1@sha256:2')).toMatchObject({
      reference: 'm.example/a:1',
      mirrorOf: 'r.example/a:1@sha256:2',
    });
    expect(machine.pulls).toEqual(['m.example/a:1@sha256:2', 'm.example/a:1']);
  });

  test("may be absent from the user's registry, but that registry must answer", async () => {
    refuseAll('manifest unknown');
    expect(await lackOf(engineWith({ registry: 'm.example' }), 'r.example/a:1')).toBe(
      'the registry has no m.example/a:1',
    );
    refuseAll(OFFLINE);
    await expect(lackOf(engineWith({ registry: 'm.example' }), 'r.example/a:1')).rejects.toThrow('no such host');
  });
});

describe('the node image', () => {
  test("is its makers' where there is a registry, which takes no pull to find out", async () => {
    const sources = await Promise.all([kind, k3s, nomad].map((target) => sourceOf(engineWith(), target)));
    expect(sources).toEqual(['official', 'official', 'assembled']);
    expect(machine.pulls).toEqual([]);
    expect((await nodeImages(engineWith(), kind, progress)).start.reference).toBe(kindImage);
  });

  test('of an upgrade starts as the old release', async () => {
    const upgradeFrom = resolveTarget('kind@1.30');
    const { start, upgrade } = await nodeImages(engineWith(), { ...kind, upgradeFrom }, progress);
    expect([start.reference, upgrade?.reference]).toEqual([expect.stringContaining(':v1.30.'), kindImage]);
  });

  test('is assembled from an older patch only if the user named no patch', async () => {
    refuseAll(OFFLINE);
    expect(await nodeReferences(engineWith(), kind)).toEqual([expect.stringContaining('/kind-node:1.31.4-')]);
    expect(await nodeReferences(engineWith(), resolveTarget('kind@1.31.14'))).toEqual([
      expect.stringContaining('/kind-node:1.31.14-'),
    ]);
  });

  test('of a minor that conda-forge lacks has no source without a registry', async () => {
    refuseAll(OFFLINE);
    await expect(sourceOf(engineWith(), resolveTarget('kind@1.37'))).rejects.toThrow(
      'conda-forge has no release of 1.37',
    );
  });

  test('of Nomad is made from the patch that its makers publish, or else from the one that conda-forge has', async () => {
    const referencesOf = () => nodeReferences(engineWith(), resolveTarget('nomad@1.5'));
    expect(await referencesOf()).toEqual([expect.stringContaining('/nomad-node:1.5.17-')]);
    refuseAll(OFFLINE);
    expect(await referencesOf()).toEqual([expect.stringContaining('/nomad-node:1.5.6-')]);
  });

  test('has no source without a registry and conda, unless it was assembled before', async () => {
    refuseAll(OFFLINE);
    const [assembled = ''] = await nodeReferences(engineWith(), kind);
    machine.hasConda = false;
    await expect(sourceOf(engineWith(), kind)).rejects.toThrow(ImageUnavailable);
    machine.images.set(assembled, 'amd64');
    expect(await sourceOf(engineWith(), kind)).toBe('assembled');
  });

  test("of the user's own is never replaced by a release", async () => {
    refuseAll(OFFLINE);
    const own = { ...kind, image: 'r.example/candidate:1' };
    expect(await sourceOf(engineWith(), own)).toBe('own');
    await expect(nodeImages(engineWith(), own, progress)).rejects.toThrow('no image r.example/candidate:1');
  });
});

describe('the programs', () => {
  test("a sidecar is its makers' where that can be had, and otherwise ours", async () => {
    const ours = await programReference('csi-attacher', 'amd64');
    machine.images.set(ours, 'amd64');
    const chosen = async (engine: Engine) => [
      await programSource(engine, 'csi-attacher'),
      (await programImages(engine, ['csi-attacher'], progress)).get('csi-attacher')?.reference,
    ];
    expect(await chosen(engineWith({ isPrivate: true }))).toEqual([ours, ours]);
    expect(await chosen(engineWith())).toEqual(Array(2).fill(officialPrograms['csi-attacher']));
  });

  test('csi-hostpath is never built', async () => {
    await expect(programImages(engineWith({ isPrivate: true }), ['csi-hostpath'], progress)).rejects.toThrow(
      ImageUnavailable,
    );
  });

  test.each([
    ['auto', 'nothing', true],
    ['auto', 'hostpathplugin', false],
    ['auto', 'registrar', false],
    ['hostpath', 'nothing', true],
    ['hostpath', 'registrar', 'ImageUnavailable'],
    ['witness', 'nothing', false],
  ] as const)('with the driver %s and %s absent, the use of csi-hostpath is %s', async (driver, absent, used) => {
    machine.refusal = (reference) => (reference.includes(absent) ? 'manifest unknown' : undefined);
    const delivery = fromEngine(engineWith(), subject(driver), progress);
    expect(await delivery.hasHostpath().catch((error: Error) => error.name)).toBe(used);
  });
});

describe('an external cluster', () => {
  const deliveryOf = (target: object, cluster: object = {}, engine = async () => engineWith()) =>
    forExternal({ csiDriver: 'auto', hooks: {}, ...target } as never, { architecture: 'arm64', ...cluster } as never, {
      engine,
      progress,
    });
  const noEngine = () => expect.unreachable();

  test('with a registry pulls for its own architecture, and has csi-hostpath only if the user says so', async () => {
    const delivery = deliveryOf({ registry: 'm.example' }, {}, noEngine);
    expect((await delivery.images(['probe'])).get('probe')?.reference).toBe(
      (await programReference('probe', 'arm64')).replace('localhost', 'm.example'),
    );
    expect(await delivery.hasHostpath()).toBe(false);
    expect(await deliveryOf({ registry: 'm.example', csiDriver: 'hostpath' }, {}, noEngine).hasHostpath()).toBe(true);
  });

  test('with no way to get images gets none', async () => {
    expect(await deliveryOf({}, {}, noEngine).images(['probe'])).toEqual(new Map());
  });

  test("with a hook gets the engine's images, if they are for its nodes", async () => {
    const target = { hooks: { loadImages: ['load'] } };
    expect(await deliveryOf(target, { architecture: 'amd64' }).hasHostpath()).toBe(true);
    await expect(deliveryOf(target).images(['probe'])).rejects.toThrow('The nodes are arm64');
  });
});
