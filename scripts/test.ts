// Everything that must hold before a change lands. It goes on after a failure, and ends with one count.
import { z } from 'zod';
import { $, fs, path, tempdir, type ProcessPromise } from 'zx';
import { buildEnvironment, buildFlags } from '../harness/images/go.ts';

const count = { passed: 0, failed: 0 };
const shell = $({ nothrow: true, stdio: 'inherit', preferLocal: true });
// With the flags of a run's own builds, so that both share one build cache.
const go = shell({ cwd: 'fixtures/programs', env: { ...process.env, ...buildEnvironment } });

async function step(title: string, work: () => ProcessPromise | Promise<{ ok: boolean }>): Promise<void> {
  console.log(`\n== ${title}`);
  const { ok } = await work();
  count[ok ? 'passed' : 'failed']++;
  if (!ok) console.log(`== ${title}: FAILED`);
}

async function vitest(project: string): Promise<{ ok: boolean }> {
  const report = path.join(tempdir(), 'report.json');
  const { ok } =
    await shell`vitest run --project ${project} --reporter=verbose --reporter=json --outputFile.json=${report}`;
  const schema = z.object({ numPassedTests: z.number(), numFailedTests: z.number() });
  const { data } = schema.safeParse(await fs.readJson(report, { throws: false }).catch(() => undefined));
  await fs.remove(path.dirname(report));
  count.passed += data?.numPassedTests ?? 0;
  count.failed += data?.numFailedTests ?? 0;
  return { ok: ok && data !== undefined && data.numPassedTests > 0 };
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
await step('gofmt', gofmt);
await step('go vet', () => go`go vet ${buildFlags} ./...`);
await step('go test, with csi-sanity', () => go`go test -vet=off ${buildFlags} ./...`);
await step('real clusters', () => vitest('clusters'));

console.log(`\n${count.passed} passed, ${count.failed} failed`);
process.exitCode = count.failed === 0 ? 0 : 1;
