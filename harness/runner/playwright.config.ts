import type { PlaywrightTestConfig } from '@playwright/test';
import { readAssignment } from './assignment.ts';

const { outputDirectory } = readAssignment();

const config: PlaywrightTestConfig = {
  testDir: '.',
  testMatch: 'registration.js',
  outputDir: outputDirectory,
  respectGitIgnore: false,
  // The code is compiled already.
  build: { external: ['**/*'] },
  reporter: 'dot',
  retries: 0,
  // Every wait has a limit of its own. This one only ends a hang.
  timeout: 20 * 60_000,
  workers: 1,
};

export default config;
