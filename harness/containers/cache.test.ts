import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { cached, cachePath } from './cache.ts';
import { emptyCache, sweep } from './leftovers.ts';
import { beginRun, recordedRuns, saveRun } from './runs.ts';

beforeEach(() => void vi.stubEnv('SEATRIAL_CACHE', testFolder().path));

describe('cached', () => {
  it('builds once for callers that come together, and not again', async () => {
    const build = vi.fn((path: string) => writeFile(path, 'whole'));
    await Promise.all([cached('thing', undefined, build), cached('thing', undefined, build)]);
    expect(await readFile(await cached('thing', undefined, build), 'utf8')).toBe('whole');
    expect(build).toHaveBeenCalledTimes(1);
  });

  it('keeps nothing of a build that failed', async () => {
    const half = async (path: string) => {
      await writeFile(path, 'half');
      throw new Error('disk full');
    };
    await expect(cached('thing', undefined, half)).rejects.toThrow('disk full');
    expect([...(await readdir(cachePath('built'))), ...(await readdir(cachePath('partial')))]).toEqual([]);
  });

  it('names the cache when a disk is full', async () => {
    const build = () => Promise.reject(new Error('ENOSPC: no space left on device, write'));
    await expect(cached('thing', undefined, build)).rejects.toThrow(`The cache is ${cachePath()}.`);
  });

  it('says how to move a cache that cannot be made', async () => {
    await writeFile(cachePath('file'), '');
    vi.stubEnv('SEATRIAL_CACHE', cachePath('file', 'cache'));
    await expect(cached('thing', undefined, vi.fn())).rejects.toThrow(
      `The cache ${cachePath()} cannot be written (ENOTDIR: not a directory). Set SEATRIAL_CACHE to`,
    );
  });

  it('says so in a read-only home, too', async () => {
    const home = cachePath('home');
    await mkdir(home, { mode: 0o555 });
    // Root may write anywhere.
    const script = `
      const { cached } = await import(process.argv[1]);
      if (process.getuid() === 0) process.setuid(65534);
      await cached('thing', undefined, () => {}).catch((error) => console.log(error.message));`;
    const args = ['--input-type=module', '-e', script, resolve('dist/harness/containers/cache.js')];
    const { stdout } = await execa(process.execPath, args, { env: { HOME: home, SEATRIAL_CACHE: '' } });
    expect(stdout).toContain(
      `The cache ${home}/.cache/seatrial cannot be written (EACCES: permission denied). Set SEATRIAL_CACHE`,
    );
  });

  it.each([
    ['inside', () => cachePath('built', 'thing'), true],
    ['outside', () => `${cachePath()}-other/chart.yaml`, false],
  ])('blames the cache for a refused file %s it: %#', async (_, path, blamed) => {
    const refused = Object.assign(new Error('EROFS: read-only file system'), { code: 'EROFS', path: path() });
    const error = await cached('thing', undefined, () => Promise.reject(refused)).catch(String);
    expect(error.includes('SEATRIAL_CACHE')).toBe(blamed);
  });

  it('gives a whole result to both runs when one loses its lock', async () => {
    const fill = async (path: string, between = async () => {}) => {
      await mkdir(path);
      await writeFile(join(path, 'first'), '');
      await between();
      await writeFile(join(path, 'second'), '');
    };
    const overtake = async () => {
      await rm(cachePath('locks'), { recursive: true });
      await cached('thing', undefined, (path) => fill(path));
    };
    const result = await cached('thing', undefined, (path) => fill(path, overtake));
    expect((await readdir(result)).sort()).toEqual(['first', 'second']);
  });

  it('leaves a build that was killed to the next sweep, and a live one alone', async () => {
    const script = `
      const { cached } = await import(process.argv[1]);
      await cached('thing', undefined, () => new Promise(() => setInterval(() => console.log('at work'), 20)));`;
    const builder = execa(
      process.execPath,
      ['--input-type=module', '-e', script, resolve('dist/harness/containers/cache.js')],
      { reject: false },
    );
    await once(builder.stdout, 'data');
    await sweep(['dead']);
    const whileAlive = await readdir(cachePath('partial'));
    builder.kill('SIGKILL');
    await builder;
    await sweep(['dead']);
    expect(whileAlive).toHaveLength(1);
    expect([...(await readdir(cachePath('built'))), ...(await readdir(cachePath('partial')))]).toEqual([]);
  });
});

describe('the leftovers of runs', () => {
  const ended = { pid: process.pid, started: 'an earlier process with our id' };
  const record = (change: object) => {
    const run = { ...beginRun(), ...change };
    saveRun(run);
    return run.name;
  };

  it('are removed when the run is dead, kept ones only on request, and live ones never', async () => {
    const spared = [record({}), record({ kept: true }), record({ owner: ended, machine: 'another' })];
    const [dead, kept] = [record({ owner: ended }), record({ owner: ended, kept: true })];

    expect(await sweep(['dead'])).toEqual({ removed: [dead], problems: [] });
    expect(await sweep(['dead', 'kept'])).toEqual({ removed: [kept], problems: [] });
    expect((await recordedRuns()).map(({ name }) => name).sort()).toEqual(spared.sort());
  });

  it('hold the cache while they live', async () => {
    await mkdir(cachePath('built'));
    const name = record({});
    expect(await emptyCache()).toEqual([expect.stringContaining(name)]);
    expect(existsSync(cachePath('built'))).toBe(true);
  });
});

it('empties only its own folders of the cache', async () => {
  for (const folder of ['built', 'photos']) await mkdir(cachePath(folder));
  await emptyCache();
  expect((await readdir(cachePath())).sort()).toEqual(['locks', 'photos']);
});
