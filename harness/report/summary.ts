// The end of a run on a terminal.
import { join } from 'node:path';
import { fixDocument } from './fix-files.ts';
import { type Column, columnsOf } from './matrix.ts';
import { labelsText, ownPartsIn, type SharedCause, sharedCausesIn } from './overview.ts';
import type { Results } from './results.ts';
import { headingOf } from './run-names.ts';
import { DEBUG_LOG, folderOf } from './target-folder.ts';
import { counted, oneLine, printable, someOf, wrapped } from './text.ts';

/** So that the ending fits one screen. Further causes get their headline alone, and the rest are counted. */
const MAX_WITH_FIX = 6;
const MAX_HEADLINES = 14;
const MAX_LEFTOVERS = 10;

const INDENT = ' '.repeat(10);
/** A narrower terminal breaks the lines itself. */
const MIN_TEXT_WIDTH = 30;

export interface Display {
  /** The folder that holds each target's folder, if they share one. */
  out?: string;
  /** The terminal's columns. A log's lines are not wrapped, so that a search finds a whole sentence. */
  width?: number;
}

interface Layout extends Display {
  targets: Column[];
  runs: Results[];
}

/** Text after a lead, wrapped below its own start. */
function hanging(lead: string, text: string, { width = Infinity }: Display): string[] {
  const lines = wrapped(text, width - lead.length < MIN_TEXT_WIDTH ? Infinity : width - lead.length);
  return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
}

function targetLines({ target, leftovers = [] }: Results, { verdict, note }: Column, layout: Layout): string[] {
  const shown = leftovers.slice(0, MAX_LEFTOVERS);
  return [
    `${headingOf(target)}: ${verdict.toUpperCase()}`,
    ...hanging('  ', oneLine(note, 1000) || 'No check applies to this target.', layout),
    ...(shown.length > 0 ? [`  ${counted(leftovers.length, 'leftover')} could not be removed:`] : []),
    ...shown.map(({ object, reason }) => `    ${oneLine(object)}: ${oneLine(reason, 1000)}`),
    ...(leftovers.length > shown.length ? [`    The matrix lists ${leftovers.length - shown.length} more.`] : []),
  ];
}

function ownPartLines(layout: Layout): string[] {
  const parts = ownPartsIn(layout.targets);
  const width = Math.max(...parts.map(({ name }) => name.length));
  return parts.flatMap(({ name, judged, detail, targets }) => {
    // A part that differs between targets has a line for each answer.
    const where = parts.filter((part) => part.name === name).length > 1 ? ` on ${labelsText(targets, 3)}` : '';
    const text = `${judged ? 'Judged' : 'Not judged'}${where}${judged ? ':' : '.'} ${detail}`;
    return hanging(`  Your ${name.padEnd(width)}  `, oneLine(text, 1000), layout);
  });
}

function pathIn({ name }: Column, file: string, { out }: Display): string {
  return oneLine(join(out ?? '', folderOf(name), file), 4096);
}

/** The evidence of its first check, whose id is in the path, or else the way to that check. */
function whereToRead({ outcome, checks, blocked, targets: [first] }: SharedCause, layout: Layout): string {
  const { checks: results = [] } = layout.runs[layout.targets.indexOf(first)] ?? {};
  const { id = '', evidence } = results.find((check) => check.id === checks[0]) ?? {};
  const counts = [
    ...(checks.length > 1 ? [counted(checks.length, 'check')] : []),
    ...(blocked.length > 0 ? [`blocks ${blocked.length}`] : []),
  ];
  const among = (items: string[]): string => (items.length > 0 ? ` (${oneLine(items.join(', '))})` : '');
  if (outcome === 'error')
    return pathIn(first, DEBUG_LOG, layout) + among(checks.length > 1 ? counts : [id, ...counts]);
  const place = evidence === undefined ? `seatrial explain ${oneLine(id)}` : pathIn(first, evidence, layout);
  return place + among(counts);
}

function headlineLines({ outcome, summary: headline }: SharedCause, layout: Layout): string[] {
  return hanging(`  ${(outcome ?? 'gate').toUpperCase().padEnd(6)}  `, oneLine(headline, 600), layout);
}

function causeLines(cause: SharedCause, layout: Layout): string[] {
  const { outcome, seen, fix, yaml, fixFile, checks, targets } = cause;
  // A command is never wrapped, and nor is a path, so that they can be copied.
  const field = (name: string, text: string): string[] =>
    hanging(`${INDENT}${`${name}:`.padEnd(5)} `, text, /\b(kubectl|nomad) [a-z]/.test(text) ? {} : layout);
  const saved = fixFile === undefined ? '' : `, and in ${pathIn(targets[0], fixFile, layout)}`;
  return [
    ...headlineLines(cause, layout),
    ...(layout.targets.length > 1 ? field('on', labelsText(targets, 8)) : []),
    ...(seen ? field('seen', seen) : []),
    ...(fix ? field('fix', oneLine(fix, 600)) : []),
    ...(yaml ? [`${INDENT}yaml: above${saved}`] : []),
    outcome ? `${INDENT}more: ${whereToRead(cause, layout)}` : INDENT + oneLine(someOf(checks, 4)),
  ];
}

function causesLines(causes: SharedCause[], layout: Layout): string[] {
  const [full, others] = [causes.slice(0, MAX_WITH_FIX), causes.slice(MAX_WITH_FIX)];
  const named = causes.slice(MAX_WITH_FIX, MAX_HEADLINES);
  const more = `  The matrix has the fixes of ${counted(others.length, 'more cause')}`;
  return [
    ...full.flatMap((cause) => causeLines(cause, layout)),
    ...(others.length > 0 ? ['', `${more}${named.length < others.length ? ', among them' : ''}:`] : []),
    ...named.flatMap((cause) => headlineLines(cause, layout)),
  ];
}

/**
 * The YAML of the fixes, as it can be pasted, and then what fits one screen: the verdicts, which of the user's own parts
 * they are about, and each cause once. Apply `markRequired` first to have it name required checks that did not run.
 */
export function summary(runs: Results[], display: Display = {}): string {
  const targets = columnsOf(runs);
  const layout = { ...display, targets, runs };
  const causes = sharedCausesIn(targets);
  const paragraphs = [
    causes.filter(({ yaml }) => yaml).map(fixDocument),
    runs.flatMap((run, index) => (targets[index] ? targetLines(run, targets[index], layout) : [])),
    ownPartLines(layout),
    causesLines(causes, layout),
  ];
  return printable(paragraphs.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n'));
}
