import type { PlaywrightTestConfig } from '@playwright/test';
import { areaOf } from '../checks/check.ts';
import { readAssignment } from './assignment.ts';

const { checks, outputDirectory } = readAssignment();

const config: PlaywrightTestConfig = {
  testDir: '.',
  outputDir: outputDirectory,
  respectGitIgnore: false,
  // The code is compiled already.
  build: { external: ['**/*'] },
  reporter: 'dot',
  retries: 0,
  // Every wait has a limit of its own. This one only ends a hang.
  timeout: 20 * 60_000,
  fullyParallel: true,
  workers: new Set(checks.map(areaOf)).size,
  projects: [
    // A teardown project runs last, also after failures.
    { name: 'side by side', testMatch: 'side-by-side.js', teardown: 'disruptive' },
    { name: 'disruptive', testMatch: 'disruptive.js', workers: 1 },
  ],
};

export default config;
