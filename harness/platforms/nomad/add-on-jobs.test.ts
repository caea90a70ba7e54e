import { expect, it } from 'vitest';
import { judgeJobs } from './add-on-jobs.ts';

const NOW = 100_000;
const event = (seconds, Type, DisplayMessage = '') => ({ Time: seconds * 1000, Type, DisplayMessage });
const runs = (...starts) => starts.flatMap((at) => [event(at, 'Started'), event(at + 1, 'Terminated', 'Exit Code: 1')]);

function judged({ Type = 'service', State, Events, Failed = false, task, allocation, metrics }) {
  const TaskGroups = [{ Name: 'group', Count: 1, Tasks: [{ Name: 'main', Config: { image: 'a:1' }, ...task }] }];
  const placed = {
    ID: 'id',
    Name: 'job.group[0]',
    TaskGroup: 'group',
    JobVersion: 0,
    CreateTime: 50_000,
    ...allocation,
  };
  const seen = {
    job: { Type, Version: 0, SubmitTime: 0, TaskGroups },
    allocations: State ? [{ ...placed, TaskStates: { main: { State, Failed, Events } } }] : [],
    evaluations: [{ Status: 'complete', ModifyIndex: 1, FailedTGAllocs: metrics && { group: metrics } }],
  };
  const [{ problem, remark = 'up' }] = judgeJobs([seen], NOW);
  return problem ? `${problem.kind}${problem.certain ? '!' : '?'}` : remark;
}

const pull = (said) => ({ State: 'pending', Events: [event(1, 'Driver Failure', `Failed to pull \`a:1\`: ${said}`)] });
const plugin = { State: 'running', task: { CSIPluginConfig: { ID: 'disk' } } };

it.each([
  ['a task that runs', { State: 'running', Events: [event(1, 'Started')] }, 'up'],
  ['one that has only just started', { State: 'running', Events: [event(95, 'Started')] }, 'late?'],
  ['one that failed twice and runs', { State: 'running', Events: [...runs(1, 20), event(40, 'Started')] }, 'up'],
  ['two exits', { State: 'pending', Events: runs(1, 20) }, 'crash?'],
  ['three exits', { State: 'dead', Failed: true, Events: runs(1, 20, 40) }, 'crash!'],
  ['a batch job that ends well', { Type: 'batch', State: 'dead', Events: runs(1) }, 'up'],
  ['one that has not ended', { Type: 'batch', State: 'running', Events: [event(1, 'Started')] }, 'late?'],
  ['a plugin that is not healthy yet', { ...plugin, Events: [event(1, 'Started')] }, 'late?'],
  ['one that is', { ...plugin, Events: [event(1, 'Started'), event(2, 'Plugin became healthy')] }, 'up'],
  ['an image with no registry', pull('dial tcp: lookup a.test: no such host'), 'registry!'],
  ['an image that is not there', pull('manifest unknown'), 'image!'],
  ['a constraint', { metrics: { ConstraintFiltered: { '${meta.disk} = ssd': 2 } } }, 'placement!'],
  ['too little memory', { metrics: { DimensionExhausted: { memory: 2 } } }, 'host?'],
  ['a system job that fits no node', { Type: 'system' }, 'runs on no node'],
])('judges %s', (_, job, expected) => expect(judged(job)).toBe(expected));
