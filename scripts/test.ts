// Everything that must hold before a change lands. It goes on after a failure, and ends with one count.
// With --quick, only what needs neither Go, a download nor a cluster.
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { $, fs, path, tempdir, type ProcessPromise } from 'zx';
import { buildEnvironment, buildFlags } from '../harness/containers/images/go.ts';

const { quick } = parseArgs({ options: { quick: { type: 'boolean' } } }).values;
const count = { passed: 0, failed: 0 };
const shell = $({ nothrow: true, stdio: 'inherit', preferLocal: true });
// With the flags of a run's own builds, so that both share one build cache.
const go = shell({ cwd: 'fixtures/programs', env: { ...process.env, ...buildEnvironment } });

interface Ended {
  ok: boolean;
  tests?: typeof count;
}

async function step(title: string, work: () => ProcessPromise | Promise<Ended>): Promise<void> {
  console.log(`\n== ${title}`);
  const ended = await work();
  const { ok } = ended;
  const { passed = Number(ok), failed = 0 } = 'tests' in ended ? (ended.tests ?? {}) : {};
  count.passed += passed;
  // A step can fail with no failing test, as when a file does not load.
  count.failed += ok ? 0 : Math.max(failed, 1);
  if (!ok) console.log(`== ${title}: FAILED`);
}

async function vitest(project: string): Promise<Ended> {
  const report = path.join(tempdir(), 'report.json');
  const { ok } =
    await shell`vitest run --project ${project} --reporter=${quick ? 'default' : 'verbose'} --reporter=json --outputFile.json=${report}`;
  const schema = z.object({ numPassedTests: z.number(), numFailedTests: z.number() });
  const { data } = schema.safeParse(await fs.readJson(report, { throws: false }).catch(() => undefined));
  await fs.remove(path.dirname(report));
  const tests = { passed: data?.numPassedTests ?? 0, failed: data?.numFailedTests ?? 0 };
  return { ok: ok && tests.passed > 0, tests };
}

async function gofmt(): Promise<{ ok: boolean }> {
  const { ok, stdout, stderr } = await $({ nothrow: true, quiet: true })`gofmt -d fixtures`;
  process.stdout.write(stdout + stderr);
  return { ok: ok && stdout === '' };
}

await step('format', () => shell`oxfmt --check`);
await step('lint', () => shell`oxlint --type-aware --deny-warnings`);
await step('generated docs', () => shell`node dist/scripts/docs.js --check`);
await step('unit tests', () => vitest('unit'));
if (!quick) {
  await step('actionlint', () => shell`node dist/scripts/github/lint.js`);
  await step('gofmt', gofmt);
  await step('go vet', () => go`go vet ${buildFlags} ./...`);
  await step('go test, with csi-sanity', () => go`go test -vet=off ${buildFlags} ./...`);
  await step('real clusters', () => vitest('clusters'));
}

console.log(`\n${count.passed} passed, ${count.failed} failed`);
process.exitCode = count.failed === 0 ? 0 : 1;
