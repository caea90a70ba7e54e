import { join, parse } from 'node:path';
import type { PlaywrightTestConfig, ReporterDescription } from '@playwright/test';
import { readInput } from './input.ts';

const { target, reporters, reportsDirectory, outputDirectory } = readInput();

function describeReporter(name: string): ReporterDescription {
  switch (name) {
    case 'html': {
      // Its snippets are read from the checks' files, past the redaction.
      const options = { title: `seatrial: ${target}`, open: 'never', noSnippets: true, noCopyPrompt: true };
      return [name, { ...options, outputFolder: join(reportsDirectory, name) }];
    }
    case 'blob':
      return [name, { outputDir: join(reportsDirectory, name), fileName: 'report.zip' }];
    case 'list':
    case 'github':
      return [name];
    default:
      return ['./reporter-from-file.js', { file: name, outputDir: join(reportsDirectory, parse(name).name) }];
  }
}

const config: PlaywrightTestConfig = {
  projects: [{ name: target }],
  testDir: '.',
  testMatch: 'registration.js',
  outputDir: outputDirectory,
  respectGitIgnore: false,
  // In CI it would put the user's last change into the reports.
  captureGitInfo: { commit: false, diff: false },
  // The code is compiled already.
  build: { external: ['**/*'] },
  reporter: [['./reporter.js'], ...reporters.map(describeReporter)],
  // The command prints the checks' output.
  quiet: true,
  reportSlowTests: null,
  retries: 0,
  // Each check has a limit of its own, and so has all that it waits for.
  timeout: 0,
  workers: 1,
};

export default config;
