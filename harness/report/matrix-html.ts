import { createHash } from 'node:crypto';
import { groupBy } from '../process/grouping.ts';
import { script, style } from './matrix-page.ts';
import { type Cell, type Column, hasChecks, marks, type Matrix, type Row, withParts } from './matrix.ts';
import {
  blocksText,
  labelsText,
  LEFTOVERS,
  leftoversIn,
  OWN_PARTS,
  ownPartsIn,
  type SharedCause,
  sharedCausesIn,
  verdictCounts,
} from './overview.ts';
import { DRIVER_CAVEAT, type ChangeGroup, groupChanges } from './releases.ts';
import { outcomes } from './results.ts';
import { counted, oneLine, plain } from './text.ts';

/** With more targets than this, cells show their sign alone, so that all fit on a laptop's screen. */
const MAX_WORDED_COLUMNS = 7;
const MAX_LINKED_CHECKS = 3;

/** Markup that we wrote. Any other string that goes into `markup` is escaped. */
interface Markup {
  source: string;
}
type Content = Markup | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content === false || content === undefined) return '';
  if (Array.isArray(content)) return content.map(render).join('');
  if (typeof content === 'object') return content.source;
  return plain(String(content)).replaceAll(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function markup(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return { source: parts.map((part, index) => part + render(contents[index])).join('') };
}

function signed(state: keyof typeof marks): Markup {
  const { sign, word } = marks[state];
  return markup`${sign ? markup`<span aria-hidden="true">${sign} </span><span class="word">${word}</span>` : word}`;
}

function badge(state: keyof typeof marks): Markup {
  return markup`<span data-state="${state}">${signed(state)}</span>`;
}

/** A table whose rows become blocks on a narrow screen. */
function listing(label: string, head: string[], rows: Content[][]): Markup {
  const cells = ([first, ...rest]: Content[]): Markup =>
    markup`<tr><th scope="row">${first}</th>${rest.map((each) => markup`<td>${each}</td>`)}</tr>\n`;
  return markup`<table class="listing" aria-label="${label}"><thead><tr>${head.map((word) => markup`<th scope="col">${word}</th>`)}</tr></thead><tbody>${rows.map(cells)}</tbody></table>`;
}

function section(title: string, head: string[], rows: Content[][]): Content {
  return rows.length > 0 && markup`<h2>${title}</h2>${listing(title, head, rows)}`;
}

function verdictRow({ label, verdict, description, note, startedAt }: Column): Content[] {
  const day = startedAt?.replace(/^(.{10})T(.{5}).*Z$/, '$1 $2 UTC');
  return [label, badge(verdict), note, markup`<small>${[description, day].filter(Boolean).join('; ')}</small>`];
}

function causeItem(cause: SharedCause, namesTargets: boolean, isOpen: boolean): Markup {
  const { targets, outcome, summary, seen, fix, yaml, fixFile, checks } = cause;
  const links = checks
    .slice(0, MAX_LINKED_CHECKS)
    .map((id, index) => markup`${index > 0 && ', '}<a href="#checks" data-check="${id}"><code>${id}</code></a>`);
  const more = checks.length > links.length && ` and ${checks.length - links.length} more`;
  const saved =
    fixFile && markup`Saved for <code>kubectl apply</code> as <code>${fixFile}</code>, beside results.json.`;
  return markup`<li data-targets="${JSON.stringify(targets.map(({ label }) => label))}"><p class="headline">${outcome && badge(outcome)} ${oneLine(summary, 600)}</p>
${seen && markup`<p><b>Seen:</b> ${seen}</p>`}
${fix && markup`<p class="fix"><b>Fix:</b> ${fix}</p>`}
${yaml && markup`<details${isOpen && markup` open`}><summary>YAML. ${saved}</summary><div class="yaml"><button>Copy</button><pre tabindex="0">${yaml}</pre></div></details>`}
<small>${namesTargets && `On ${labelsText(targets, 20)}. `}Diagnosis: ${links}${more}${blocksText(cause)}</small></li>\n`;
}

function causeList(targets: Column[]): Content {
  const causes = sharedCausesIn(targets);
  // Open YAML would push the other causes off the screen.
  const items = causes.map((cause) => causeItem(cause, targets.length > 1, causes.length === 1));
  return items.length > 0 && markup`<h2>What stands in the way</h2><ol id="causes">${items}</ol>`;
}

function ownPartRows(targets: Column[]): Content[][] {
  return ownPartsIn(targets).map((part) => [
    part.name,
    markup`<span class="answer">${part.judged ? 'judged' : 'not judged'}</span>`,
    part.detail,
    markup`<small>${labelsText(part.targets, 6)}</small>`,
  ]);
}

function changeRow({ release, comparedWith, from, to, driverChanged, checks }: ChangeGroup): Content[] {
  const ids = checks.map((id) => markup`<div><code>${id}</code></div>`);
  return [
    release,
    badge(to),
    markup`<span class="was">${marks[from].word} on ${comparedWith}</span>${driverChanged && markup`<small>${DRIVER_CAVEAT}</small>`}`,
    ids.length > 3 ? markup`<details><summary>${counted(ids.length, 'check')}</summary>${ids}</details>` : ids,
  ];
}

function select(id: string, label: string, options: (readonly [string | number, string])[]): Markup {
  const items = options.map(([value, words]) => markup`<option value="${value}">${words}</option>`);
  return markup`<label for="${id}">${label}</label><select id="${id}"><option value="">all</option>${items}</select>`;
}

function filters(areas: string[], targets: Column[]): Markup {
  const columns = targets.map(({ label }, index) => [index + 1, label] as const);
  return markup`<form id="filters" role="search" autocomplete="off">
<span><label for="search">Search</label><input id="search" type="search" placeholder="check or diagnosis"></span>
<span>${select('show', 'Show', [['differs', 'differences'], ['not-passed', 'not passed'], ...outcomes.map((outcome) => [outcome, marks[outcome].word] as const)])}</span>
<span>${select('area', 'Area', [...areas.entries()])}</span>
<span>${select('target', 'Target', columns)}</span>
<output id="count"></output>
</form>`;
}

function columnHead({ label, description, verdict }: Column): Markup {
  return markup`<th scope="col" data-label="${label}" data-description="${description}"><span class="name">${label}</span><small>${badge(verdict)}</small></th>`;
}

function hashOf(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}

export function matrixHtml(matrix: Matrix): string {
  const { verdict, targets, checks } = matrix;
  const columns = targets.filter(hasChecks);
  const inTable = targets.map(hasChecks);
  const areas = groupBy(checks.flatMap(withParts), ({ area }) => area);

  // Many cells share a diagnosis, so each text is stored once and a cell holds its number.
  const diagnoses = new Map<string, number>();
  const cell = ({ outcome, reason, diagnosis = reason, durationMs }: Cell): Markup => {
    const number = diagnoses.get(diagnosis) ?? diagnoses.size;
    diagnoses.set(diagnosis, number);
    const seconds = durationMs ? markup` data-seconds="${(durationMs / 1000).toFixed(1)}"` : undefined;
    return markup`<td data-state="${outcome}" data-diagnosis="${number}"${seconds}><button tabindex="-1">${signed(outcome)}</button></td>`;
  };
  const row = ({ id, area, title, differs, cells }: Row): Markup =>
    markup`<tr data-area="${area}"${differs && markup` data-differs`}><th scope="row"><code>${id}</code><small>${title}</small></th>${cells.filter((_, index) => inTable[index]).map(cell)}</tr>\n`;
  const bodies = [...areas].map(
    ([area, rows], index) =>
      markup`<tbody data-index="${index}"><tr><th scope="rowgroup" colspan="${columns.length + 1}"><span>${area}</span></th></tr>\n${rows.map(row)}</tbody>`,
  );
  const data = JSON.stringify([...diagnoses.keys()].map(plain)).replaceAll('<', '\\u003c');
  const leftovers = leftoversIn(targets).map((one) => [one.target, markup`<code>${one.object}</code>`, one.reason]);
  const dense = columns.length > MAX_WORDED_COLUMNS;
  const legend = [...outcomes, 'not-selected' as const].map((state) => markup`${badge(state)} `);

  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${hashOf(style)}; script-src ${hashOf(script)}">
<title>seatrial: ${verdict}</title>
<style>${{ source: style }}</style>
</head>
<body>
<main>
<h1>seatrial: ${badge(verdict)}</h1>
<p>${counted(targets.length, 'target')}: ${verdictCounts(targets)}. <a href="#checks">Go to the checks</a></p>
${listing('Targets', ['Target', 'Verdict', 'Checks', 'Tested'], targets.map(verdictRow))}
${causeList(targets)}
${section(OWN_PARTS.title, OWN_PARTS.head, ownPartRows(targets))}
${section(LEFTOVERS.title, LEFTOVERS.head, leftovers)}
${section('Changes between releases', ['In', 'Now', 'Was', 'Checks'], groupChanges(checks).map(changeRow))}
<h2 id="checks">Checks</h2>
${filters([...areas.keys()], columns)}
<p><small id="keys">Arrow keys move between cells, Enter opens a diagnosis, Escape closes it, / searches. n/a is a promise of the other platform.</small></p>
${dense && markup`<p id="legend">${legend}</p>`}
<div class="scroll"><table id="matrix"${dense && markup` class="dense"`} aria-labelledby="checks" aria-describedby="keys">
<thead><tr><th scope="col">Check</th>${columns.map(columnHead)}</tr></thead>
${bodies}
</table></div>
</main>
<dialog id="diagnosis" aria-labelledby="diagnosis-check" aria-describedby="diagnosis-text">
<h2 id="diagnosis-check"></h2>
<p><span id="diagnosis-outcome"></span> <small id="diagnosis-target"></small></p>
<pre id="diagnosis-text" tabindex="0"></pre>
<form method="dialog"><button>Close</button></form>
</dialog>
<script type="application/json" id="diagnoses">${{ source: data }}</script>
<script>${{ source: script }}</script>
</body>
</html>
`.source;
}
