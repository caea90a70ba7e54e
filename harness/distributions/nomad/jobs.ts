import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { z } from 'zod';
import { judgeJobs, readJobs } from '../../platforms/nomad/add-on-jobs.ts';
import type { NomadAgent } from '../../platforms/nomad/agent.ts';
import type { Request } from '../../platforms/nomad/request.ts';
import { describeWorkload } from '../../platforms/workload-state.ts';
import { limitMs } from '../../process/timeouts.ts';
import { notYet, waitFor } from '../../process/waiting.ts';
import type { AddOn } from '../../sdk/add-ons.ts';
import type { Infrastructure } from '../infrastructure.ts';

const jobSchema = z.looseObject({ ID: z.string(), Namespace: z.string().nullish() });
const fileSchema = z.union([z.object({ Job: jobSchema }).transform(({ Job }) => Job), jobSchema]);

function jobIn(json: string, path: string): z.infer<typeof jobSchema> {
  try {
    return fileSchema.parse(JSON.parse(json));
  } catch (cause) {
    throw new Error(`${path} is not a job with an ID, as \`nomad job run -output\` prints one.`, { cause });
  }
}

/**
 * Submits the target's jobs in their order, and lets them come up: Nomad describes a plugin that is not placed yet as one
 * that has no controller. Whether they work is for a check to say.
 */
export async function runJobs({ target, signal }: Infrastructure, agent: NomadAgent, token: string): Promise<AddOn[]> {
  const send = (request: Request): ReturnType<NomadAgent['send']> => agent.send(request, token, signal);
  const addOns: AddOn[] = [];
  for (const source of target.jobs) {
    const put = async (path: string, body: object, namespace = 'default'): Promise<string> => {
      const { status, text } = await send({ method: 'PUT', path, body, query: { namespace } });
      if (status !== 200) throw new Error(`${source} could not be submitted: ${text.slice(0, 2000)}`);
      return text;
    };
    const text = await readFile(source, 'utf8');
    const isJson = extname(source).toLowerCase() === '.json';
    const job = jobIn(isJson ? text : await put('jobs/parse', { JobHCL: text }), source);
    const namespace = job.Namespace || 'default';
    const path = `namespace/${encodeURIComponent(namespace)}`;
    if ((await send({ method: 'GET', path })).status === 404) await put(path, { Name: namespace });
    await put('jobs', { Job: job }, namespace);
    addOns.push({ source, workloads: [{ kind: 'job', namespace, name: job.ID }] });
  }
  const jobs = addOns.flatMap(({ workloads }) => workloads);
  const look = async (waitedMs: number): Promise<unknown> => {
    const starting = judgeJobs(await readJobs({ send }, jobs), Date.now()).filter(
      ({ plugins, upAt }) => plugins.length > 0 && upAt === Infinity,
    );
    return (
      starting.length === 0 || waitedMs >= limitMs('clusterStart') || notYet(starting.map(describeWorkload).join('; '))
    );
  };
  await waitFor("the target's plugins to start", look, { limit: 'clusterStart', signal, intervalMs: 500 });
  return addOns;
}
