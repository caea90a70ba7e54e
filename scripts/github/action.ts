// The steps of action.yml.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execaNode } from 'execa';
import { cachePath, contentKey } from '../../harness/containers/cache.ts';
import { lastLines } from '../../harness/process/command.ts';
import { fixturePath } from '../../harness/process/fixture-path.ts';
import { readSources } from '../../harness/containers/images/source-files.ts';
import { gatherResults } from '../../harness/report/search.ts';
import { overallVerdict, verdictOf } from '../../harness/report/verdict.ts';
import { annotationsFor } from './annotations.ts';
import { type ActionInputs, flagArguments, runArguments } from './inputs.ts';
import { addToSummary, annotate, environment, setOutputs, withoutCommands } from './runner.ts';

const CLI = fileURLToPath(new URL('../../harness/cli/main.js', import.meta.url));

export async function prepare(inputs: ActionInputs): Promise<number> {
  const artifact = inputs.artifact || `seatrial-results-${randomBytes(4).toString('hex')}`;
  // A new folder, so that no earlier result is ever reported as this run's.
  const folder = await mkdtemp(join(environment('RUNNER_TEMP'), 'seatrial-'));
  const sources = await Promise.all(
    ['fixtures', 'harness/containers/images', 'harness/distributions']
      .map((folder) => fixturePath('..', folder))
      .map((path) => readSources(path, () => true)),
  );
  const family = `seatrial-${process.platform}-${process.arch}-${contentKey(sources)}-`;
  const selection = flagArguments(inputs, ['config', 'only', 'skip', 'quick']);
  await setOutputs({
    artifact,
    upload: inputs.upload,
    // The artifact holds one folder of its own name, so that any number can be unpacked into one place.
    'artifact-path': folder,
    results: join(folder, artifact),
    cache: inputs.cache,
    // Image archives are large, and may hold an unreleased build, which pull requests could read from a cache.
    'cache-paths': `${cachePath('built', '*')}\n!${cachePath('built', '*.tar')}`,
    'cache-family': family,
    'cache-key': family + contentKey(inputs.targets, selection, inputs.prebuilt),
  });
  return 0;
}

export async function run(inputs: ActionInputs): Promise<number> {
  const out = environment('SEATRIAL_RESULTS');
  const {
    exitCode = 3,
    stderr,
    shortMessage,
  } = await withoutCommands(() => {
    const seatrial = execaNode(CLI, ['run', `--out=${out}`, ...runArguments(inputs)], {
      env: inputs.prebuilt ? { SEATRIAL_PREBUILT: inputs.prebuilt } : {},
      ipc: false,
      reject: false,
      // It needs time to remove its clusters.
      forceKillAfterDelay: false,
      stdin: 'ignore',
      stdout: 'inherit',
      // A runner reads the two streams apart, so only one of them is sure to arrive while commands are off.
      stderr: ['pipe', 1],
    });
    for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => seatrial.kill(signal));
    return seatrial;
  });

  const { results } = await gatherResults([out]);
  const judged = overallVerdict(results.map(verdictOf));
  const cutShort = exitCode !== 0 && (results.length === 0 || judged === 'conforming');
  await setOutputs({ 'exit-code': exitCode, verdict: cutShort ? 'could not tell' : judged });
  if (cutShort) {
    const message = lastLines(stderr, 20) || shortMessage || '';
    annotate({ level: 'error', title: `seatrial exited with ${exitCode}`, message });
  }
  annotate(...annotationsFor(results));
  const page = join(out, 'matrix.md');
  if (inputs.summary && existsSync(page)) await addToSummary(await readFile(page, 'utf8'));
  return exitCode;
}
