import { createHash } from 'node:crypto';
import { groupBy } from './grouping.ts';
import { script, style } from './matrix-page.ts';
import { type Cell, type Column, hasChecks, headline, marks, type Matrix, type Row } from './matrix.ts';
import { describeChange } from './releases.ts';
import { outcomes } from './results.ts';
import { counted, oneLine, plain, someOf } from './text.ts';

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
  return markup`${sign && markup`<span aria-hidden="true">${sign} </span>`}${word}`;
}

function badge(state: keyof typeof marks): Markup {
  return markup`<span data-state="${state}">${signed(state)}</span>`;
}

function card({ label, verdict, description, note, startedAt }: Column): Markup {
  return markup`<li><b>${label}</b><p>${badge(verdict)}</p><small>${description}</small><small>${note}</small><small>${startedAt}</small></li>\n`;
}

function notes(title: string, items: Markup[]): Content {
  return (
    items.length > 0 &&
    markup`<h2>${title}</h2><ul class="notes">${items.map((item) => markup`<li>${item}</li>\n`)}</ul>`
  );
}

function obstacles({ label, causes, objections }: Column): Markup[] {
  return [
    ...causes.map(({ outcome, summary, fix, checks, blocked }) => {
      const blocks = blocked.length > 0 && `; blocks ${counted(blocked.length, 'other')}`;
      return markup`<b>${label}</b> ${badge(outcome)} ${oneLine(summary)}${fix && markup`<small>Fix: ${fix}</small>`}<small>${someOf(checks, 3)}${blocks}</small>`;
    }),
    ...objections.map(({ check, message }) => markup`<b>${label}</b> ${oneLine(message)}<small>${check}</small>`),
  ];
}

function select(id: string, label: string, options: (readonly [string | number, string])[]): Markup {
  const items = options.map(([value, words]) => markup`<option value="${value}">${words}</option>`);
  return markup`<label for="${id}">${label}</label><select id="${id}"><option value="">all</option>${items}</select>`;
}

function filters(areas: string[], targets: Column[]): Markup {
  return markup`<form id="filters" role="search" autocomplete="off">
<span><label for="search">Search</label><input id="search" type="search" placeholder="check or diagnosis"></span>
<span>${select('show', 'Show', [['differs', 'differences'], ['not-passed', 'not passed'], ...outcomes.map((outcome) => [outcome, marks[outcome].word] as const)])}</span>
<span>${select('area', 'Area', [...areas.entries()])}</span>
<span>${select(
    'target',
    'Target',
    targets.map(({ label }, index) => [index + 1, label]),
  )}</span>
<output id="count"></output>
</form>`;
}

function columnHead({ label, description, verdict }: Column): Markup {
  return markup`<th scope="col" data-label="${label}" data-description="${description}">${label}<small>${badge(verdict)}</small></th>`;
}

function hashOf(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}

export function matrixHtml(matrix: Matrix): string {
  const { verdict, targets, checks } = matrix;
  const columns = targets.filter(hasChecks);
  const inTable = targets.map(hasChecks);
  const areas = groupBy(checks, ({ area }) => area);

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
  const changes = checks.flatMap(({ id, changes: all }) =>
    all.map((change) => markup`<code>${id}</code> — ${describeChange(change)}`),
  );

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
<p>${counted(targets.length, 'target')}: ${headline(matrix)}.</p>
<ul class="targets" aria-label="Targets">${targets.map(card)}</ul>
${notes('What stands in the way', targets.flatMap(obstacles))}
${notes('Changes between releases', changes)}
<h2 id="checks">Checks</h2>
${filters([...areas.keys()], columns)}
<p><small id="keys">Arrow keys move between cells, Enter opens a diagnosis, Escape closes it, / searches. n/a is a promise of the other platform.</small></p>
<div class="scroll"><table id="matrix" aria-labelledby="checks" aria-describedby="keys">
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
