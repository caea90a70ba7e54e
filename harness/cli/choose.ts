import { chooseTargets, type Choice } from '../config/choice.ts';
import { buildsOf } from '../config/target.ts';
import { isMinor } from '../distributions/release.ts';

/** The targets that a command line means, each with a full version. A registry is asked only where that takes one. */
export async function choose(...commandLine: Parameters<typeof chooseTargets>): Promise<Choice> {
  const choice = chooseTargets(...commandLine);
  if (!choice.targets.flatMap(buildsOf).some(({ version }) => isMinor(version))) return choice;
  const { withListedReleases } = await import('../distributions/release-choice.ts');
  return { ...choice, targets: await Promise.all(choice.targets.map(withListedReleases)) };
}
