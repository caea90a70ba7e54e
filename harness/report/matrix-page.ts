/** The style sheet and script of matrix.html. They are strings so that the compiled package needs no other file. */

export const style = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f4f6f8; --line: #d0d7de; --text: #1c2128; --quiet: #57606a; --focus: #0550ae;
  --good: #116329; --bad: #a40e26; --bad-fill: #ffebe9; --known: #6f4a00; --known-fill: #fff5cc;
  --unsure: #5e2bb0; --unsure-fill: #f3ebff;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f141a; --panel: #1a2029; --line: #38414c; --text: #e6edf3; --quiet: #a0aab5; --focus: #79c0ff;
    --good: #6fdd8b; --bad: #ffa8a0; --bad-fill: #4a1519; --known: #f0cd6b; --known-fill: #3a2e08;
    --unsure: #d8b9ff; --unsure-fill: #31204f;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; padding: 1.5rem; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 1.5rem 0 .5rem; font-size: 1.1rem; }
p { margin: .25rem 0; }
small { display: block; color: var(--quiet); font-size: .86em; font-weight: normal; }
code, pre { font: .92em/1.5 ui-monospace, monospace; }
a { color: var(--focus); }
:focus-visible { outline: 3px solid var(--focus); outline-offset: -2px; }
.listing { margin: .75rem 0; }
.listing :is(th, td) { padding: .2rem 1.2rem .2rem 0; vertical-align: baseline; overflow-wrap: break-word; }
.listing thead th { color: var(--quiet); font-size: .86em; font-weight: normal; }
.listing [data-state] { white-space: nowrap; }
.answer { white-space: nowrap; }
#causes { max-width: 75rem; margin: 0; padding: 0; list-style: none; overflow-wrap: anywhere; }
#causes li { padding: .4rem 0 .4rem 1.1rem; border-bottom: 1px solid var(--line); }
#causes p { margin: 0; }
.headline { font-weight: 600; text-indent: -1.1rem; }
.fix { white-space: pre-wrap; }
.yaml { position: relative; }
.yaml button { position: absolute; top: .5rem; right: .5rem; }
.yaml pre { margin: .3rem 0; overflow: auto; white-space: pre; }
summary { cursor: pointer; }
#legend > span { margin-right: .8rem; white-space: nowrap; }
form { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin-bottom: .5rem; }
label { margin-right: .4rem; }
input, select, button { font: inherit; color: inherit; }
input[type=search], select, dialog button, .yaml button {
  max-width: 16rem; padding: .25rem .5rem; border: 1px solid var(--quiet); border-radius: 4px; background: var(--page);
}
.scroll { overflow: auto; max-height: 92vh; width: fit-content; max-width: 100%; border: 1px solid var(--line); scroll-padding: 6rem 0 0 min(30rem, 40vw); }
table { border-collapse: separate; border-spacing: 0; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: left; background: var(--page); }
#matrix thead th { position: sticky; top: 0; z-index: 2; min-width: 7rem; vertical-align: top; background: var(--panel); }
#matrix thead th:first-child { left: 0; z-index: 3; }
#matrix th[scope=row] { position: sticky; left: 0; z-index: 1; width: min(30rem, 40vw); min-width: min(30rem, 40vw); font-weight: normal; overflow-wrap: anywhere; }
th[scope=rowgroup] { background: var(--panel); }
th[scope=rowgroup] span { position: sticky; left: .6rem; }
#matrix td { padding: 0; height: 1px; }
.dense td button { text-align: center; }
#matrix.dense thead th:not(:first-child) { min-width: 2.6rem; padding: .4rem 0 .2rem; text-align: center; vertical-align: bottom; }
.dense .name { display: inline-block; max-height: 13rem; writing-mode: vertical-rl; transform: rotate(180deg); text-align: left; }
.dense .word { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.dense td { position: relative; border-left: 1px solid var(--line); }
.dense [aria-hidden] { font-size: 1.15rem; }
.dense td[data-state=other-platform] { font-size: .8em; }
.scroll:has(.dense) { scroll-padding-top: 16rem; }
td button { width: 100%; height: 100%; padding: .3rem .6rem; border: 0; background: none; text-align: left; white-space: nowrap; cursor: pointer; }
td button:hover { text-decoration: underline; }
[data-state] { color: var(--quiet); }
[data-state=passed], [data-state=conforming] { color: var(--good); }
[data-state=failed], [data-state="not conforming"] { color: var(--bad); font-weight: bold; }
[data-state=known-failure] { color: var(--known); }
[data-state=error], [data-state=missing], [data-state="could not tell"] { color: var(--unsure); font-weight: bold; }
td[data-state=failed] { background: var(--bad-fill); }
td[data-state=known-failure] { background: var(--known-fill); }
td[data-state=error] { background: var(--unsure-fill); }
dialog { width: min(60rem, 94vw); border: 1px solid var(--line); border-radius: 8px; background: var(--page); color: inherit; }
dialog::backdrop { background: #0009; }
dialog h2 { margin-top: 0; overflow-wrap: anywhere; }
pre { padding: .8rem; background: var(--panel); white-space: pre-wrap; overflow-wrap: anywhere; }
@media (max-width: 44rem) {
  body { padding: .75rem; }
  .listing thead { display: none; }
  .was::before { content: 'was '; }
  .listing, .listing :is(tbody, tr) { display: block; }
  .listing tr { padding: .3rem 0; border-bottom: 1px solid var(--line); }
  .listing :is(th, td) { display: inline; padding: 0 .5rem 0 0; border: 0; overflow-wrap: anywhere; }
  #matrix th[scope=row] small { display: none; }
}
@media (forced-colors: active), print {
  td:is([data-state=failed], [data-state=error]) { outline: 3px solid; outline-offset: -4px; }
}
@media print { .scroll { max-height: none; overflow: visible; } form { display: none; } }
`;

export const script = `
const byId = (id) => document.getElementById(id);
const diagnoses = JSON.parse(byId('diagnoses').textContent);
const table = byId('matrix');
const heads = [...table.tHead.rows[0].cells];
const rows = [...table.querySelectorAll('tr[data-area]')];
const dense = table.classList.contains('dense');
const cellsOf = (row) => [...row.cells].slice(1).filter((cell) => !cell.hidden);
const diagnosisOf = (cell) => diagnoses[cell.dataset.diagnosis];
const fine = ['passed', 'other-platform', 'not-selected', 'not-run'];

// The table is one stop for Tab; the arrow keys move within it.
let stop;
function makeStop(button) {
  if (stop) stop.tabIndex = -1;
  stop = button;
  if (stop) stop.tabIndex = 0;
}

function filter() {
  const [words, area, target, show] = ['search', 'area', 'target', 'show'].map((id) => byId(id).value);
  const needle = words.trim().toLowerCase();
  const has = (text) => text.toLowerCase().includes(needle);
  table.classList.toggle('dense', dense && target === '');
  heads.forEach((head, index) => {
    const hidden = index > 0 && target !== '' && target !== String(index);
    if (head.hidden !== hidden) for (const cell of [head, ...rows.map((row) => row.cells[index])]) cell.hidden = hidden;
  });
  for (const row of rows) {
    const cells = cellsOf(row);
    const states = cells.map((cell) => cell.dataset.state);
    const wanted =
      show === '' ? true
      : show === 'differs' ? 'differs' in row.dataset
      : show === 'not-passed' ? states.some((state) => !fine.includes(state))
      : states.includes(show);
    row.hidden = !(
      wanted &&
      states.some((state) => state !== 'other-platform') &&
      (area === '' || area === row.parentElement.dataset.index) &&
      (has(row.cells[0].textContent) || cells.some((cell) => has(diagnosisOf(cell))))
    );
  }
  for (const body of table.tBodies) body.hidden = !body.querySelector('tr[data-area]:not([hidden])');
  const shown = rows.filter((row) => !row.hidden);
  byId('count').textContent = shown.length + ' of ' + rows.length + ' checks';
  if (!stop || stop.closest('[hidden]')) makeStop(shown[0] && cellsOf(shown[0])[0].firstChild);
}

table.addEventListener('keydown', (event) => {
  const cell = event.target.closest('td');
  if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
  const shown = rows.filter((row) => !row.hidden);
  const cells = cellsOf(cell.parentElement);
  const [y, x] = [shown.indexOf(cell.parentElement), cells.indexOf(cell)];
  const to = {
    ArrowUp: [y - 1, x], ArrowDown: [y + 1, x], ArrowLeft: [y, x - 1], ArrowRight: [y, x + 1],
    PageUp: [Math.max(y - 10, 0), x], PageDown: [Math.min(y + 10, shown.length - 1), x],
    Home: [y, 0], End: [y, cells.length - 1],
  }[event.key];
  if (!to) return;
  event.preventDefault();
  if (shown[to[0]]) cellsOf(shown[to[0]])[to[1]]?.firstChild.focus();
});

table.addEventListener('focusin', (event) => makeStop(event.target));

table.addEventListener('click', (event) => {
  const cell = event.target.closest('td');
  if (!cell) return;
  const { label, description } = heads[cell.cellIndex].dataset;
  byId('diagnosis-check').textContent = cell.parentElement.querySelector('code').textContent;
  byId('diagnosis-outcome').textContent = cell.textContent;
  byId('diagnosis-outcome').dataset.state = cell.dataset.state;
  byId('diagnosis-target').textContent =
    [label, description, cell.dataset.seconds && cell.dataset.seconds + ' s'].filter(Boolean).join(' · ');
  byId('diagnosis-text').textContent = diagnosisOf(cell) || 'Nothing more was recorded.';
  byId('diagnosis').showModal();
});

byId('causes')?.addEventListener('click', (event) => {
  const link = event.target.closest('a');
  if (link) openDiagnosis(link, event);
  else if (event.target.matches('button')) copy(event.target, event.target.nextElementSibling);
});

// Opens the cell of the first target that has the cause and did not pass this check.
function openDiagnosis(link, event) {
  const targets = JSON.parse(link.closest('li').dataset.targets);
  const row = rows.find((each) => each.querySelector('code').textContent === link.dataset.check);
  const cells = [...(row?.cells ?? [])].filter((cell) => targets.includes(heads[cell.cellIndex].dataset.label));
  const cell = cells.find((each) => each.dataset.state !== 'passed') ?? cells[0];
  if (!cell) return;
  event.preventDefault();
  cell.click();
}

// Where the page may not use the clipboard, the text is left selected.
async function copy(button, block) {
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent + '\\n');
    button.textContent = 'Copied';
  } catch {
    button.textContent = 'Selected';
  }
}

document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.matches('input, select') || byId('diagnosis').open) return;
  event.preventDefault();
  byId('search').focus();
});

byId('filters').addEventListener('input', filter);
byId('filters').addEventListener('submit', (event) => event.preventDefault());
filter();
`;
