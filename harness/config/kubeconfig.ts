import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { z } from 'zod';
import { KUBECONFIG_LIMITS } from './bounded-yaml.ts';
import { statsOf, type Origin } from './origin.ts';
import type { Settings } from './schema.ts';
import { didYouMean } from './spelling.ts';
import { readYaml } from './yaml-file.ts';

const contextsSchema = z
  .object({ contexts: z.array(z.object({ name: z.string() })).nullish(), 'current-context': z.string().nullish() })
  .nullable();

export function splitPaths(list: string): string[] {
  return list.split(delimiter).filter((path) => path !== '');
}

export function readKubeconfig(path: string, origin: Origin): unknown {
  return readYaml(path, origin, { limits: KUBECONFIG_LIMITS, isNumber: () => false }).data;
}

/** As kubectl does, this passes over files in KUBECONFIG that are not there. */
function usualKubeconfigs(origin: Origin): string[] {
  const paths = splitPaths(process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).map((path) => resolve(path));
  const found = paths.filter((path) => statsOf(path)?.isFile());
  if (found.length > 0) return found;
  throw origin.mistake(`There is no kubeconfig at ${paths.join(' or ')}. Name the one that has this context.`);
}

/** Settles the context now, so that a `kubectl config use-context` during the run cannot move it to another cluster. */
export function kubeconfigOf(settings: Settings, origin: Origin): { kubeconfigs: string[]; context: string } {
  const at = origin.at(settings.kubeconfig ? 'kubeconfig' : 'context');
  const named = settings.kubeconfig?.flatMap(splitPaths).map((path) => at.path(path, 'file'));
  const kubeconfigs = [...new Set(named ?? usualKubeconfigs(at))];
  const files = kubeconfigs.map((path) => {
    const parsed = contextsSchema.safeParse(readKubeconfig(path, at));
    if (!parsed.success) throw at.mistake(`${path} is not a kubeconfig.`);
    return parsed.data;
  });
  const names = files.flatMap((file) => file?.contexts ?? []).map(({ name }) => name);
  if (names.length === 0) throw at.mistake(`There is no context in ${kubeconfigs.join(' or ')}. Is it a kubeconfig?`);
  const choice = `Choose among its contexts: ${names.slice(0, 20).join(', ')}.`;
  const context = settings.context ?? files.map((file) => file?.['current-context']).find(Boolean);
  if (!context) throw at.mistake(`The kubeconfig has no current context. ${choice}`);
  if (names.includes(context)) return { kubeconfigs, context };
  const blamed = settings.context === undefined ? at : origin.at('context');
  throw blamed.mistake(
    `The kubeconfig has no context ${JSON.stringify(context)}. ${didYouMean(context, names, choice)}`,
  );
}
