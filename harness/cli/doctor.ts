import { tmpdir } from 'node:os';
import { defaultTargets } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import { messageOf } from '../process/errors.ts';
import { judgeMachine, kernelFacts, type Judgment } from '../containers/host-requirements.ts';
import { engineInfo } from '../containers/info.ts';
import { ownedFolder } from '../process/owned-folder.ts';
import { helmSource } from '../containers/images/helm.ts';
import { ImageUnavailable } from '../containers/images/image.ts';
import { sourceOf } from '../distributions/node-images.ts';
import { printable } from '../report/text.ts';
import { Session } from './session.ts';

function print({ level, subject, text }: Judgment): void {
  console.log(printable(`${level.padEnd(9)}${subject.padEnd(14)}${text.replaceAll('\n', `\n${' '.repeat(23)}`)}`));
}

async function judgeSource(engine: Engine, target: Target): Promise<Judgment> {
  try {
    return { subject: target.name, level: 'ok', text: `${await sourceOf(engine, target)} node image` };
  } catch (error) {
    if (error instanceof ImageUnavailable)
      return { subject: target.name, level: 'warning', text: `no source: ${error.message}` };
    engine.signal?.throwIfAborted();
    return { subject: target.name, level: 'problem', text: messageOf(error) };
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

async function judgeHelm(): Promise<Judgment> {
  const source = await helmSource();
  if (source !== undefined) return { subject: 'helm', level: 'ok', text: source };
  return { subject: 'helm', level: 'warning', text: 'missing. The cloud checks need helm, or micromamba, on PATH.' };
}

/** Says what this machine can run. Exits 3 if that is nothing. */
export async function doctor(): Promise<number> {
  await using session = new Session();
  let engine: Engine;
  try {
    engine = await session.engine();
  } catch (error) {
    print({ subject: 'engine', level: 'problem', text: messageOf(error) });
    return 3;
  }
  const info = await engineInfo(engine.address.host);
  const where = engine.isPrivate ? "seatrial's private engine" : engine.address.host;
  const machine = [...judgeMachine(info, await kernelFacts(info)), await judgeTemporaryFolder()];
  const sources = await Promise.all(defaultTargets().map((target) => judgeSource(engine, target)));

  print({ subject: 'engine', level: 'ok', text: `${where}: ${info.description}, ${engine.architecture}` });
  for (const judgment of [...machine, await judgeHelm(), ...sources]) print(judgment);
  return machine.some(({ level }) => level === 'problem') || sources.every(({ level }) => level !== 'ok') ? 3 : 0;
}
