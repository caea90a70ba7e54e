import type { PlaywrightTestConfig } from '@playwright/test';
import { readAssignment } from './input.ts';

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
  // Each check has a limit of its own, and so has all that it waits for.
  timeout: 0,
  workers: 1,
};

export default config;
