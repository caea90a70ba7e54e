import { errorOf, type Finding, type NomadAnswer, type StepResult } from '../../harness/sdk/index.ts';
import { CONTENT } from './data.ts';

/** What came of asking Nomad to remove a volume that a running allocation had mounted. */
export interface Removal {
  verb: 'delete' | 'deregister';
  /** Such as "per_alloc host volume". */
  kind: string;
  /** Each request with its answer, in words. */
  exchanges: string[];
  answers: NomadAnswer[];
  /** Whether Nomad still has its record of the volume. */
  isKept: boolean;
  /** Whether the CSI plugin received DeleteVolume for it. */
  reachedPlugin: boolean;
  /** What the allocation then read of the file that it had written. */
  read: StepResult;
}

/** For a plugin whose record cannot be read: Nomad names the call in the error that it passes on. */
export function quotesThePlugin({ text }: NomadAnswer): boolean {
  return /ControllerDeleteVolume|controller delete volume/.test(text);
}

export function removalFindings({ verb, kind, exchanges, isKept, reachedPlugin, read }: Removal): Finding[] {
  const isIntact = read.content === CONTENT;
  const data = isIntact ? 'the allocation still reads its file' : `its file is lost (${errorOf(read) ?? 'changed'})`;
  const facts = { request: exchanges.join('\n'), data };
  const fix = `No setting changes this. Until the servers refuse it, stop the job before you ${verb} its volume.`;
  if (!isKept || !isIntact) {
    const summary = `Nomad let a request ${verb} a ${kind} that a running allocation had mounted.`;
    return [{ key: `in use: ${verb} removes a ${kind}`, summary, facts, fix }];
  }
  if (!reachedPlugin) return [];
  const summary = 'Nomad sent DeleteVolume to the plugin for a volume that a running allocation had mounted.';
  const risk =
    "Only the plugin's refusal saved the data. A plugin that cannot see mounts, as for NFS, would delete it.";
  return [{ key: `in use: ${verb} reaches the plugin`, summary, facts: { ...facts, risk }, fix }];
}

/** A volume that stayed for another reason, such as a missing permission, shows nothing. */
export function requireRefusedAsInUse({ verb, kind, answers, exchanges }: Removal): void {
  if (answers.every(({ status, text, fromProxy }) => status !== 200 && !fromProxy && /in use/i.test(text))) return;
  throw new Error(`Nomad did not ${verb} the ${kind}, and did not say that it is in use: ${exchanges.join('; ')}`);
}
