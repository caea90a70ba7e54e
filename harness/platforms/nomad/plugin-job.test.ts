import { expect, test } from 'vitest';
import { plainDriver } from '../../sdk/deployment.ts';
import { pluginJob } from './plugin-job.ts';

test("each task of a plugin has ten times a workload's share of the CPU", () => {
  const driver = { ...plainDriver('witness', 'worker-1'), separateController: true };
  const { TaskGroups } = pluginJob({ images: { witness: 'witness:1' } }, driver, '/state');
  expect(TaskGroups.flatMap(({ Tasks }) => Tasks.map(({ Resources }) => Resources.CPU))).toEqual([100, 100]);
});
