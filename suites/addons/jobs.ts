import { cannotStart, judgeJobs, readJobs, titleOfWorkload } from '../../harness/sdk/index.ts';
import type { Fixtures, Nomad, WorkloadState } from '../../harness/sdk/index.ts';
import { lacksItsImage, missesAServer, type Observed } from './verdict.ts';
import { untilDecided } from './waiting.ts';

async function logOf(nomad: Nomad, { namespace, instance, problem }: WorkloadState): Promise<string> {
  const streams = ['stdout', 'stderr'].map(async (type) => {
    const query = { namespace, task: problem?.container ?? '', type, plain: 'true', origin: 'end', offset: '20000' };
    const { status, text } = await nomad.send({ method: 'GET', path: `client/fs/logs/${instance}`, query });
    return status === 200 ? text : '';
  });
  return (await Promise.all(streams)).join('').trim();
}

export async function observeJobs(fixtures: Fixtures): Promise<Observed[]> {
  const { nomad, deployment, attach } = fixtures;
  const jobs = deployment.addOns?.flatMap(({ workloads }) => workloads) ?? [];
  attach('jobs.json', () => readJobs(nomad, jobs));
  const states = await untilDecided(fixtures, async () => judgeJobs(await readJobs(nomad, jobs), Date.now()));
  const imageless = states.find(lacksItsImage);
  return Promise.all(
    states.map(async (state) => {
      const observed: Observed = { ...state, names: state.plugins };
      if (cannotStart(state) && state.problem?.kind === 'crash') {
        const log = await logOf(nomad, state);
        attach(`${state.name}-${state.problem.container}.log`, log);
        observed.lastLines = log.split('\n').slice(-10).join('\n').slice(-2000);
      }
      return { ...observed, waitsFor: imageless && missesAServer(observed) ? titleOfWorkload(imageless) : undefined };
    }),
  );
}
