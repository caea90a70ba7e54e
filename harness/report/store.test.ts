import { mkdir, readdir, readFile, symlink, truncate, utimes } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { testFolder, type TestFolder } from '../../scripts/test-folder.ts';
import { baseline } from '../cli/baseline.ts';
import { diff } from '../cli/diff.ts';
import { matrix } from '../cli/matrix.ts';
import { UsageError } from '../process/usage-error.ts';
import { applyBaseline, readBaseline } from './baseline.ts';
import { check, failed, notRun, run } from './samples/runs.ts';
import { readResults } from './search.ts';
import { finishJunit, removeEarlierResults, writeMatrix, writeResults } from './store.ts';
import { folderOf } from './target-folder.ts';
import { exitCode } from './verdict.ts';

let folder: TestFolder;
const at = (path: string) => folder.at(path);
const read = (path: string) => folder.read(path);
const sample = (name: string) => join(import.meta.dirname, 'samples/format-1', name);
const green = run('kind@1.34.3', [check('a/one', 'passed'), check('a/two', 'passed')]);
const red = run('kind@1.34.3', [failed('a/one', 'k'), check('a/two', 'passed')]);
const put = (path: string, content: string | Uint8Array = 'text') => folder.write(path, content);

async function filesIn(path: string) {
  const entries = await readdir(at(path), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && entry.name !== '.seatrial-files');
  return files.map((entry) => relative(at(path), join(entry.parentPath, entry.name))).toSorted();
}

beforeEach(() => {
  folder = testFolder();
  vi.spyOn(console, 'log').mockReturnValue();
  vi.spyOn(console, 'error').mockReturnValue();
});

describe('writing', () => {
  test('copies the evidence without its secrets, and points the check at it', async () => {
    put('stage/a/one/log.txt', 'joined with --token=s3cr3t');
    await symlink(put('private.txt'), at('stage/a/one/link'));
    await writeResults(at('out'), red, at('stage'));
    expect(await filesIn('out/kind-1.34')).toEqual(['evidence/a/one/log.txt', 'junit.xml', 'results.json']);
    expect(read('out/kind-1.34/evidence/a/one/log.txt')).toBe('joined with --token=[redacted]');
    const [stored] = await readResults([at('out')]);
    expect(stored?.checks.map(({ evidence }) => evidence)).toEqual(['evidence/a/one', undefined]);
  });

  test("removes the earlier run's files and no others", async () => {
    put('stage/a/one/log.txt');
    put('stage/a/two/log.txt');
    await writeResults(at('out'), red, at('stage'));
    put('out/kind-1.34/notes.txt');
    put('out/kind-1.34/evidence/a/two/mine.txt');
    await writeResults(at('out'), green);
    const left = await filesIn('out/kind-1.34');
    expect(left).toEqual(['evidence/a/two/mine.txt', 'junit.xml', 'notes.txt', 'results.json']);
    expect(await readdir(at('out/kind-1.34/evidence/a'))).toEqual(['two']);
    expect(await readResults([at('out')])).toEqual([green]);
  });

  test('sets aside what is in the way and not its own', async () => {
    put('out/kind-1.34/results.json', 'theirs');
    put('out/kind-1.34/evidence/a/one/old.txt');
    await writeResults(at('out'), green);
    expect(read('out/kind-1.34/results.json.kept-1')).toBe('theirs');
    expect(await filesIn('out/kind-1.34')).toContain('evidence.kept-1/a/one/old.txt');
  });

  test('sets aside a file that stands where a folder must', async () => {
    put('stage/a/one/log.txt');
    put('out/kind-1.34/evidence');
    put('out/nomad');
    await removeEarlierResults(at('out'), ['kind-1.34', 'nomad']);
    await writeResults(at('out'), red, at('stage'));
    expect(await filesIn('out')).toEqual(expect.arrayContaining(['kind-1.34/evidence.kept-1', 'nomad.kept-1']));
  });

  test("a run that starts takes away its targets' earlier results and the matrix, and nothing else", async () => {
    const other = run('nomad@1.11.0', []);
    put('stage/a/one/log.txt');
    put('out/kind-1.34/notes.txt');
    await writeResults(at('out'), red, at('stage'));
    await writeResults(at('out'), other);
    await writeMatrix(at('out'), [red, other]);
    await removeEarlierResults(at('out'), ['kind-1.34']);
    expect(await filesIn('out')).toEqual(['kind-1.34/notes.txt', 'nomad-1.11/junit.xml', 'nomad-1.11/results.json']);
    await expect(readResults([at('out')])).rejects.toThrow('kind-1.34 has no results.json');
  });

  test('a run that starts removes the earlier debug log, and its results leave its own alone', async () => {
    await writeResults(at('out'), green);
    put('out/kind-1.34/debug.log', 'earlier');
    await removeEarlierResults(at('out'), ['kind-1.34']);
    expect(await filesIn('out')).toEqual([]);
    put('out/kind-1.34/debug.log', 'current');
    await writeResults(at('out'), green);
    expect(await filesIn('out/kind-1.34')).toEqual(['debug.log', 'junit.xml', 'results.json']);
    expect(read('out/kind-1.34/debug.log')).toBe('current');
  });

  test('a debug log in a folder that seatrial never wrote to is set aside', async () => {
    put('out/kind-1.34/debug.log');
    await removeEarlierResults(at('out'), ['kind-1.34']);
    expect(await filesIn('out')).toEqual(['kind-1.34/debug.log.kept-1']);
  });

  test("at the end of a run, each target's JUnit agrees with the exit code", async () => {
    put('stage/a/one/log.txt');
    await writeResults(at('out'), green, at('stage'));
    await writeResults(at('out'), notRun);
    await finishJunit(at('out'), [green, notRun], 0);
    expect(read('out/k3s-1.34/junit.xml')).toContain('<skipped message="not run');
    expect(read('out/kind-1.34/junit.xml')).not.toContain('<error');
    await finishJunit(at('out'), [green, notRun], 3);
    expect(read('out/kind-1.34/junit.xml')).toMatch(/evidence\/a\/one[^]*<error message="No check failed, but/);
  });

  test('the end of a run leaves alone results that were lost, or that another run has replaced', async () => {
    await writeResults(at('out'), { ...green, startedAt: 'later' });
    await finishJunit(at('out'), [{ ...green, startedAt: 'earlier' }, notRun], 3);
    expect(await filesIn('out')).toEqual(['kind-1.34/junit.xml', 'kind-1.34/results.json']);
    expect(read('out/kind-1.34/junit.xml')).not.toContain('<error');
  });

  test("removes a killed run's draft, and not that of a run under way", async () => {
    const [old, fresh] = ['0', '1'].map((digit) => `.seatrial-${digit.repeat(36)}`);
    await utimes(put(`out/kind-1.34/${old}`), 0, 0);
    put(`out/kind-1.34/${fresh}`);
    await writeResults(at('out'), green);
    expect(await filesIn('out/kind-1.34')).toEqual([fresh, 'junit.xml', 'results.json']);
  });

  test('of matrices that are written at once, one stands whole', async () => {
    await Promise.all(['p', 'q', 'r'].map((id) => writeMatrix(at('out'), [run('kind@1', [], { name: `name-${id}` })])));
    const names = (await filesIn('out')).map((file) => /name-./.exec(read(`out/${file}`))?.[0]);
    expect(names).toEqual(Array(3).fill(expect.stringMatching(names[0] ?? 'none')));
  });

  test('does not follow a file list out of its folder', async () => {
    put('out/mine.txt');
    put('out/kind-1.34/.seatrial-files', '["../mine.txt"]');
    await writeResults(at('out'), green);
    expect(read('out/mine.txt')).toBe('text');
  });

  test('a write that fails leaves the earlier run as it was', async () => {
    await writeResults(at('out'), green);
    await expect(writeResults(at('out'), red, put('not-a-folder'))).rejects.toThrow('ENOTDIR');
    expect(await readdir(at('out'))).toEqual(['kind-1.34']);
    expect(await readResults([at('out')])).toEqual([green]);
  });

  test('of runs that finish at once, one stands whole', async () => {
    const write = async (id: string) => {
      put(`${id}/a/${id}/log.txt`);
      await writeResults(at('out'), run('kind@1.34.3', [failed(`a/${id}`, 'k')]), at(id));
    };
    await Promise.all(['p', 'q', 'r'].map(write));
    const id = (await readResults([at('out')]))[0]?.checks[0]?.id ?? 'none';
    expect(await filesIn('out/kind-1.34')).toEqual([`evidence/${id}/log.txt`, 'junit.xml', 'results.json']);
    expect(read('out/kind-1.34/junit.xml')).toContain(`"${id}"`);
  });

  test.each(['../x', '..', '/etc', 'matrix.md', ''])('a target named "%s" stays in its folder', async (name) => {
    await writeResults(at('out'), run('kind@1.34.3', [], { name }));
    expect(await filesIn('.')).toEqual([`out/${folderOf(name)}/junit.xml`, `out/${folderOf(name)}/results.json`]);
    expect(await matrix([at('out')], { out: at('out') })).toBe(0);
  });
});

describe('reading', () => {
  const text = JSON.stringify(green, undefined, 2);

  test('takes a byte-order mark, CRLF and unknown fields', async () => {
    const windows = `\ufeff${text.replace('{', '{"later": [1],').replaceAll('\n', '\r\n')}`;
    expect(await readResults([put('r.json', windows)])).toEqual([green]);
  });

  test('finds results in nested artifacts, each once', async () => {
    await writeResults(at('all/job-1/results'), green);
    await writeResults(at('all/job-2/results'), red);
    expect(await readResults([at('all'), at('all/job-2/results/kind-1.34/results.json')])).toEqual([green, red]);
  });

  test.each<[string, string | Uint8Array, string]>([
    ['empty', '', 'cut short'],
    ['truncated', text.slice(0, -20), 'cut short'],
    ['XML', '<testsuites/>', 'not JSON'],
    ['foreign', '{"suites": []}', 'no "format"'],
    ['null', 'null', 'no "format"'],
    ['newer', '{"format": 2}', 'Upgrade seatrial'],
    ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le'), 'not UTF-8'],
    ['deep', `{"format": 1, "x": ${'['.repeat(100_000)}${']'.repeat(100_000)}}`, '32 levels'],
    ['wide', `{"format": 1, "checks": [${'0,'.repeat(300_000)}0]}`, '200000 values'],
  ])('refuses results and baselines that are %s', async (_, content, why) => {
    const path = put('bad.json', content);
    for (const reader of [() => readResults([path]), () => readBaseline(path)]) {
      const error = await reader().catch((thrown: unknown) => thrown);
      expect(error).toBeInstanceOf(UsageError);
      expect(String(error)).toContain(path);
      expect(String(error)).toContain(why);
    }
  });

  test('refuses a huge file, an unknown outcome, a repeated check and the other kind of file', async () => {
    await truncate(put('huge.json'), 2 ** 32);
    await expect(readResults([at('huge.json')])).rejects.toThrow('larger than 16 MiB');
    await expect(readResults([put('r.json', text.replace('passed', 'fine'))])).rejects.toThrow('checks.0.outcome');
    await expect(readResults([put('r.json', text.replace('a/two', 'a/one'))])).rejects.toThrow('listed twice');
    await expect(readResults([sample('baseline.json')])).rejects.toThrow('seatrial results file');
    await expect(readBaseline(sample('full.json'))).rejects.toThrow('seatrial baseline file');
  });
});

// Users keep these files for years. Never edit the samples: add a folder for a new format.
describe('format 1', () => {
  test.each(['minimal.json', 'full.json'])('%s opens with nothing lost, and serves every command', async (name) => {
    const path = sample(name);
    expect(await readResults([path])).toEqual([JSON.parse(await readFile(path, 'utf8'))]);
    expect(await matrix([path], { out: at('out') })).toBe(0);
    expect(await filesIn('out')).toEqual(['matrix.html', 'matrix.json', 'matrix.md']);
    expect(await baseline([path], { out: at('b.json') })).toBe(0);
    expect(read('b.json')).toContain('attach/controller-creates-the-attachment');
    expect(await diff(path, path)).toBe(name === 'full.json' ? 3 : 0);
  });

  test('baseline.json still accepts its failure', async () => {
    const known = await readBaseline(sample('baseline.json'));
    const checks = [
      check('attach/attachment-is-created', 'passed'),
      failed('attach/controller-creates-the-attachment', 'attached-as-node'),
    ];
    expect(exitCode([applyBaseline(run('kind@1.40.0', checks, { name: 'candidate' }), known)])).toBe(0);
  });
});

describe('commands', () => {
  test('matrix shows what is missing, and exits 3', async () => {
    await writeResults(at('in'), green);
    await mkdir(at('in/empty'));
    put('in/cut-off/junit.xml');
    expect(await matrix([at('in'), at('lost/results.json')], { out: at('out'), expect: ['kind-1.34', 'k3s'] })).toBe(3);
    const page = read('out/matrix.md');
    for (const name of ['empty', 'cut-off', 'lost', 'k3s']) expect(page).toContain(`| ${name} | ? missing |`);
    expect(page).toContain('# seatrial: could not tell');
  });

  test("matrix replaces its own files, and keeps the user's of the same name", async () => {
    put('out/matrix.json', '{ "os": ["linux"] }');
    for (const _ of [1, 2]) await matrix([sample('full.json')], { out: at('out') });
    expect(await filesIn('out')).toEqual(['matrix.html', 'matrix.json', 'matrix.json.kept-1', 'matrix.md']);
    expect(read('out/matrix.json.kept-1')).toBe('{ "os": ["linux"] }');
  });

  test('matrix refuses to have no results, or nowhere to write', async () => {
    await expect(matrix([at('typo')], { out: at('out') })).rejects.toThrow(`${at('typo')} does not exist`);
    await expect(matrix([sample('full.json')], { out: put('file') })).rejects.toThrow(UsageError);
  });

  test('baseline names the checks that a recorded failure blocked', async () => {
    const blocked = check('a/two', 'skipped', { blockedBy: ['a/one'] });
    await writeResults(at('in'), run('kind@1.34.3', [failed('a/one', 'k'), blocked]));
    await baseline([at('in')], { out: at('b.json') });
    expect(console.log).toHaveBeenLastCalledWith(
      expect.stringContaining('Not recorded: 1 check of kind-1.34 that a/one blocked: a/two.'),
    );
  });

  test('baseline writes through a link', async () => {
    await symlink(put('shared.json', '{ "format": 1, "targets": [] }'), at('b.json'));
    await baseline([sample('full.json')], { out: at('b.json') });
    expect(read('shared.json')).toContain('knownFailures');
  });

  test('baseline overwrites no other file, and records nothing from an empty run', async () => {
    await expect(baseline([sample('full.json')], { out: put('notes.txt') })).rejects.toThrow('notes.txt');
    await writeResults(at('in'), run('kind@1.34.3', [check('a/one', 'error')]));
    expect(await baseline([at('in')], { out: at('b.json') })).toBe(3);
    expect((await readdir(folder.path)).toSorted()).toEqual(['in', 'notes.txt']);
  });
});
