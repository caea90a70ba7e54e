import type { Finding } from '../sdk/finding.ts';
import { withoutGeneratedNames } from '../sdk/scope.ts';
import { combineYaml, type Fix, splitFix } from './fix-yaml.ts';
import { headlineOf } from './headline.ts';
import { judgesStorage, storageTitle } from './own-parts.ts';
import { type CheckResult, findingsOf, type Results } from './results.ts';
import { oneLine, someOf } from './text.ts';

/** One reason for which checks did not pass. */
export interface Cause {
  outcome: 'failed' | 'error';
  /** The headline. */
  summary: string;
  fix?: string;
  /** The YAML that follows the words of the fix. */
  yaml?: string;
  /** What the cluster itself said, where the headline and the fix do not explain it. */
  seen?: string;
  /** The keys of its findings. */
  keys: string[];
  checks: string[];
  /** Checks that were skipped because of it. */
  blocked: string[];
}

/** A finding of one check. */
interface Symptom extends Omit<Finding, 'fix'> {
  check: string;
  outcome: Cause['outcome'];
  fix?: Fix;
  /** The StorageClass or plugin, or other part of the check, that it is about. */
  part?: string;
}

/** Errors are one cause when they differ only in generated names, and in where each check's evidence is and how to rerun it. */
function errorAsFinding(message: string): Finding {
  const sentence = message.replaceAll(/\n(evidence|rerun) {2,}.*/g, '');
  return { key: withoutGeneratedNames(sentence), summary: sentence };
}

/** What the baseline accepts is left out. */
function symptomsOf(check: CheckResult): Symptom[] {
  const { id, outcome, message, accepted = [] } = check;
  if (outcome !== 'failed' && outcome !== 'error') return [];
  return (outcome === 'error' ? [errorAsFinding(message)] : findingsOf(check))
    .filter(({ key }) => !accepted.some(({ finding }) => finding === key))
    .map(({ fix, ...finding }) => {
      const part = finding.facts?.['storage'];
      const isOfPart = part !== undefined && finding.key.startsWith(`${part}: `);
      return {
        ...finding,
        check: id,
        outcome,
        fix: fix ? splitFix(fix) : undefined,
        part: isOfPart ? part : undefined,
      };
    });
}

/** Findings that share any of these have one cause. */
function identitiesOf({ check, outcome, key, summary, facts = {}, fix, part }: Symptom): string[] {
  const subject = facts['binding'] ?? facts['who'];
  const identities = [
    // Checks that give no reason cannot be said to share one.
    ['key', key || check],
    ['same words in one check', check, summary, fix?.words],
    ['same words on any class', (part ? key.slice(`${part}: `.length) : key) || check, summary, fix?.words],
    // The same fix alone is not enough: "Correct the image's name" may be said of two images.
    ...(subject && fix
      ? [['same fix for one subject', withoutGeneratedNames(subject), fix.words, facts['known']]]
      : []),
  ];
  return identities.map((identity) => JSON.stringify([outcome, ...identity]));
}

function groupByCause(symptoms: Symptom[]): Symptom[][] {
  const groups = new Map<string, Symptom[]>();
  for (const symptom of symptoms) {
    const identities = identitiesOf(symptom);
    const group = identities.map((identity) => groups.get(identity)).find(Boolean) ?? [];
    group.push(symptom);
    for (const identity of identities) if (!groups.has(identity)) groups.set(identity, group);
  }
  return [...new Set(groups.values())];
}

/** `StorageClass fast: `, where only that class has the cause. */
function partsPrefix(symptoms: Symptom[], target: Results['target']): string {
  if (symptoms.some(({ part }) => part === undefined)) return '';
  const names = [...new Set(symptoms.flatMap(({ part }) => part ?? []))];
  const isStorage = symptoms.every(({ check }) => judgesStorage(check));
  return `${oneLine(isStorage ? storageTitle(names, target) : someOf(names, 4))}: `;
}

function causeOf(symptoms: Symptom[], target: Results['target']): Omit<Cause, 'blocked'> {
  const keys = [...new Set(symptoms.map(({ key }) => key))];
  const summaries = keys.map((key) => symptoms.find((symptom) => symptom.key === key)?.summary ?? '');
  const words = symptoms.find(({ fix }) => fix)?.fix?.words;
  const yaml = symptoms.flatMap(({ fix }) => (fix && fix.words === words ? (fix.yaml ?? []) : []));
  const { log, answer, seen } = symptoms[0]?.facts ?? {};
  const said = log?.trim().split('\n').at(-1) ?? (words ? undefined : (answer ?? seen));
  const headline = partsPrefix(symptoms, target) + headlineOf(summaries);
  return {
    outcome: symptoms[0]?.outcome ?? 'failed',
    summary: headline,
    seen: said && !headline.includes(oneLine(said)) ? oneLine(said, 200) : undefined,
    fix: words || undefined,
    yaml: yaml.length > 0 ? combineYaml(yaml) : undefined,
    keys,
    checks: [...new Set(symptoms.map(({ check }) => check))],
  };
}

/** Each cause once, however many findings and checks have it. */
export function causesOf({ target, checks }: Pick<Results, 'target' | 'checks'>): Cause[] {
  const causes = groupByCause(checks.flatMap(symptomsOf)).map((symptoms): Cause => ({
    ...causeOf(symptoms, target),
    blocked: [],
  }));
  for (const { id, blockedBy = [] } of checks) {
    const blockers = blockedBy.map((blocker) => causes.find((cause) => cause.checks.includes(blocker)));
    for (const cause of new Set(blockers)) cause?.blocked.push(id);
  }
  return causes;
}
