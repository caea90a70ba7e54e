import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['{harness,suites,scripts}/**/*.test.ts'], testTimeout: 60_000 },
});
