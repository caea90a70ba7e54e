import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const CLUSTER_TESTS = '**/*.cluster.test.ts';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['{harness,suites,scripts}/**/*.test.ts'],
          exclude: [CLUSTER_TESTS],
          testTimeout: 60_000,
          // Loading the Kubernetes client and Playwright anew for each file costs more than most files' tests.
          isolate: false,
          setupFiles: ['scripts/between-test-files.ts'],
          // Some files only wait for a time limit or a child process.
          maxWorkers: availableParallelism() + 1,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          name: 'clusters',
          include: [`{harness,suites,scripts}/${CLUSTER_TESTS}`],
          fileParallelism: false,
          sequence: { groupOrder: 1 },
          // With an empty cache, the first run builds everything.
          testTimeout: 40 * 60_000,
          hookTimeout: 40 * 60_000,
        },
      },
    ],
  },
});
