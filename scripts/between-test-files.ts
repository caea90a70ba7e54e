// Runs before each unit test file. Files share a worker and its loaded packages, but none of our own modules' state.
import { afterAll, vi } from 'vitest';

vi.resetModules();

afterAll(() => {
  vi.useRealTimers().unstubAllEnvs().unstubAllGlobals();
});
