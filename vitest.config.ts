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
        },
      },
      {
        test: {
          name: 'clusters',
          include: [`{harness,scripts}/${CLUSTER_TESTS}`],
          fileParallelism: false,
          // With an empty cache, the first run builds everything.
          testTimeout: 40 * 60_000,
          hookTimeout: 40 * 60_000,
        },
      },
    ],
  },
});
