import { tmpdir } from 'node:os';
import { defaultTargets } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import { cacheEntries, cacheLimit, sizeText } from '../containers/cache-limit.ts';
import { cachePath } from '../containers/cache.ts';
import { usableEngine } from '../containers/engine.ts';
import { messageOf } from '../process/errors.ts';
import { judgeMachine, kernelFacts, type Judgment } from '../containers/host-requirements.ts';
import { architectureOf, engineInfo, infoOfThisMachine, type EngineInfo } from '../containers/info.ts';
import { ownedFolder } from '../process/owned-folder.ts';
import { helmSource } from '../containers/images/helm.ts';
import { ImageUnavailable } from '../containers/images/image.ts';
import { sourcesWithoutPulling, type ImageSources } from '../containers/images/sources.ts';
import { sourceOf } from '../distributions/node-images.ts';
import { whyEngineCannotRun } from '../distributions/registry.ts';
import { newestWithSource } from '../distributions/release-choice.ts';
import { printable } from '../report/text.ts';
import { targetsAtOnce } from '../run/concurrency.ts';

function print({ level, subject, text }: Judgment): void {
  console.log(printable(`${level.padEnd(9)}${subject.padEnd(14)}${text.replaceAll('\n', `\n${' '.repeat(23)}`)}`));
}

async function judgeSource(info: EngineInfo, sources: ImageSources, newest: Target): Promise<Judgment> {
  const obstacle = whyEngineCannotRun(info, newest);
  if (obstacle !== undefined) return { subject: newest.name, level: 'warning', text: obstacle };
  try {
    const { target, why } = await newestWithSource(sources, newest);
    const instead = why === undefined ? '' : `\n${newest.name} has no source: ${why}`;
    return { subject: target.name, level: 'ok', text: `${await sourceOf(sources, target)} node image${instead}` };
  } catch (error) {
    const isLacking = error instanceof ImageUnavailable;
    const text = isLacking
      ? `no source: ${error.message}`
      : `not known: ${messageOf(error)}\nA run asks the engine, which may have a mirror or a proxy.`;
    return { subject: newest.name, level: 'warning', text };
  }
}

async function judgeTemporaryFolder(): Promise<Judgment> {
  try {
    await using _folder = await ownedFolder(tmpdir());
    return { subject: 'temp folder', level: 'ok', text: tmpdir() };
  } catch (error) {
    return { subject: 'temp folder', level: 'problem', text: `${messageOf(error)}\nTMPDIR moves the temporary files.` };
  }
}

async function judgeCache(): Promise<Judgment> {
  const built = (await cacheEntries()).reduce((sum, { bytes }) => sum + bytes, 0);
  return { subject: 'cache', level: 'ok', text: `${cachePath()}: ${sizeText(built)} of ${sizeText(cacheLimit())}` };
}

async function judgeHelm(): Promise<Judgment> {
  const source = await helmSource();
  if (source !== undefined) return { subject: 'helm', level: 'ok', text: source };
  return { subject: 'helm', level: 'warning', text: 'missing. The cloud checks need helm, or micromamba, on PATH.' };
}

/** Says what this machine can run. Exits 3 if that is nothing. It starts, builds, pulls and loads nothing. */
export async function doctor(): Promise<number> {
  const engine = await usableEngine().catch(messageOf);
  if (typeof engine === 'string') {
    print({ subject: 'engine', level: 'problem', text: engine });
    return 3;
  }
  const { found: address, passedOver } = engine;
  const info = address ? await engineInfo(address.host) : infoOfThisMachine();
  const [architecture, kernel] = [architectureOf(info.machine), await kernelFacts(info)];
  const where = address
    ? `${address.host}: ${info.description}`
    : "seatrial's private engine, since no other was found";
  const machine = [...judgeMachine(info, kernel), await judgeTemporaryFolder(), await judgeCache()];
  const sources = sourcesWithoutPulling({ architecture, address, isPrivate: address === undefined });
  const targets = await Promise.all(defaultTargets().map((target) => judgeSource(info, sources, target)));

  print({ subject: 'engine', level: 'ok', text: [`${where}, ${architecture}`, ...passedOver].join('\n') });
  print({ subject: 'clusters', level: 'ok', text: `${targetsAtOnce(info, kernel)} at once` });
  for (const judgment of [...machine, await judgeHelm(), ...targets]) print(judgment);
  return machine.some(({ level }) => level === 'problem') || targets.every(({ level }) => level !== 'ok') ? 3 : 0;
}
