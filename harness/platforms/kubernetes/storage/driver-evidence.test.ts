import { expect, test } from 'vitest';
import { withoutValues } from './driver-evidence.ts';

test("the evidence of a user's driver names its variables, and holds none of their values", () => {
  const containers = [{ name: 'plugin', args: ['--v=5'], env: [{ name: 'SMB_PASS', value: 'sesame' }] }];
  const spec = { containers, initContainers: containers };
  const pod = { metadata: { name: 'node', annotations: { applied: JSON.stringify(spec) } }, spec };

  const text = JSON.stringify(withoutValues({ title: 'DaemonSet storage/node', spec, pod }));

  expect(text).toMatch(/--v=5.*SMB_PASS/);
  expect(text).not.toContain('sesame');
});
