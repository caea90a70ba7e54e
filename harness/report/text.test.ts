import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { marked } from 'marked';
import { SaxesParser } from 'saxes';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { baseline as baselineCommand } from '../cli/baseline.ts';
import { diff } from '../cli/diff.ts';
import { matrix } from '../cli/matrix.ts';
import { Terminal } from '../cli/terminal.ts';
import { compareRuns, diffText } from './diff.ts';
import { junit } from './junit.ts';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix } from './matrix.ts';
import { outcomes, type Results } from './results.ts';
import { check, run } from './samples/runs.ts';
import { writeResults } from './store.ts';
import { summary } from './summary.ts';
import { evidencePathOf, folderOf } from './target-folder.ts';
import { oneLine, plain, printable, printableJson } from './text.ts';

const pieces = [
  ...'<>&"\'|\\`*_~$#![]():/.@- \t\n\r\0\x07\x1b\x85\x9b\u2028\u202e\uffff'.split(''),
  ...'<b> </script> <!-- --> ]]> &amp; &nbsp; &#60; [a](b) ![a](b) ** ``` --- 1. ../ .. C:\\'.split(' '),
  ...'https://example.com/ www.example.com a@example.com ::error:: ##[error] \x1b[31m \ud800 😀 word'.split(' '),
];
const awkward = fc.oneof(
  { weight: 4, arbitrary: fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }) },
  { weight: 1, arbitrary: fc.string({ unit: 'binary' }) },
);

function forAwkwardText(predicate: (text: string) => void, numRuns = 300) {
  fc.assert(fc.property(awkward, predicate), { seed: 732, numRuns });
}

/** Results with the text in every field. Letters around it keep the fields from being empty. */
function filledWith(text: string): Results[] {
  const any = `x${text}x`;
  const release = { name: any, distribution: any, version: any, csiDriver: any, architecture: any };
  const target = { ...release, label: any, fault: any, control: any };
  const variant = { ...release, distribution: `y${any}`, name: `y${any}`, upgradedFrom: any, kubeletVersion: any };
  const details = { message: any, title: any, advice: [any], evidence: any, blockedBy: [any], required: true };
  const yaml = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } });
  const comments = plain(`${any}\n${any}`).replaceAll(/^/gm, '# ');
  const findings = [
    { key: any, summary: any, fix: oneLine(any), facts: { log: any } },
    { key: `y${any}`, summary: `y${any}`, fix: `${oneLine(any)}:\n${yaml}\n${comments}` },
  ];
  const area = any.replaceAll('/', '');
  const checks = outcomes.map((outcome) => check(`${area}/${outcome}${any}`, outcome, { ...details, findings }));
  const baseline = { covered: true, departures: [{ check: any, kind: 'now-passes' as const, message: any }] };
  return [
    { format: 1, target, checks, baseline, startedAt: any, leftovers: [{ object: any, reason: any }] },
    { format: 1, target, checks: [], notRun: any },
    ...(['passed', 'failed'] as const).map((outcome, index) => ({
      format: 1 as const,
      target: { ...variant, version: `${index + 1}.0.0+${any}` },
      checks: [check(`${area}/changed${any}`, outcome, { message: any })],
    })),
  ];
}

const COMMANDS = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Cs}]|^\s*::|##\[/mu;

/** A line end in a reason becomes <br>. */
const tagsOf = (html: string) => html.replaceAll('<br>', '').match(/<\/?[a-z!][\w-]*/gi);

/** Parses strictly: anything that is not well formed throws. */
function readXml(xml: string) {
  const seen = { tags: [] as string[], names: [] as unknown[], texts: [] as string[] };
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    seen.tags.push([name, ...Object.keys(attributes)].join(' '));
    seen.names.push(attributes['name']);
  });
  parser.on('text', (text) => seen.texts.push(text));
  parser.write(xml).close();
  return seen;
}

test('text stays text in JUnit', () => {
  const shape = (text: string) => filledWith(text).map((results) => readXml(junit(results)).tags);
  const harmless = shape('');
  forAwkwardText((text) => {
    expect(shape(text)).toEqual(harmless);
    const any = `x${text}x`;
    const { texts, names } = readXml(junit(run('kind@1', [check(any, 'failed', { message: any })])));
    expect(texts).toContain(plain(any));
    expect(names).toContain(oneLine(any));
  }, 150);
});

test('text stays text in HTML', () => {
  const shape = (text: string) =>
    matrixHtml(buildMatrix(filledWith(text)))
      .match(/<[^<>]*>/g)
      ?.map((tag) => tag.replaceAll(/"[^"]*"/g, '""'));
  const harmless = shape('');
  forAwkwardText((text) => {
    expect(shape(text)).toEqual(harmless);
  }, 150);
});

test('text stays text in Markdown', () => {
  const rendered = (results: Results[]) => marked.parse(matrixMarkdown(buildMatrix(results)), { async: false });
  const harmless = tagsOf(rendered(filledWith('')));
  const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
  forAwkwardText((text) => {
    expect(tagsOf(rendered(filledWith(text)))).toEqual(harmless);
    const cell = oneLine(text).replaceAll(/[&<>"']/g, (character) => entities[character] ?? '');
    expect(rendered([{ ...run('kind@1', []), notRun: text }])).toContain(`<td>${cell}</td>\n</tr>`);
  });
});

test('text stays text in a terminal and a CI log', () => {
  forAwkwardText((text) => {
    const results = filledWith(text);
    const changes = diffText(compareRuns(results.slice(1, 2), results.slice(0, 1)));
    const bare = summary([run('kind@1', [], { name: text })]);
    for (const output of [printable(text), summary(results), changes, bare, printableJson(text)]) {
      expect(output).not.toMatch(COMMANDS);
    }
    expect(JSON.parse(printableJson(text))).toBe(text);
  });
});

test('whatever the names and ids, commands print only text and write only their own files', async () => {
  const log = vi.spyOn(console, 'log').mockReturnValue();
  onTestFinished(() => log.mockRestore());
  const property = fc.asyncProperty(awkward, async (text) => {
    const root = testFolder().path;
    const out = join(root, 'out');
    const checks = [check(text, 'failed', { message: text, evidence: text }), check(`../${text}`, 'passed')];
    await writeResults(out, run('kind@1', checks, { name: text, version: text }));
    await matrix([out], { out, expect: [`${text}${text}`] });
    await baselineCommand([out], { out: join(out, 'baseline.json') });
    await diff(out, out);
    using terminal = new Terminal();
    await terminal.progress(text).task(text, async () => terminal.say(text));

    expect(log.mock.calls.splice(0).join('\n')).not.toMatch(COMMANDS);
    const own = ['', '.seatrial-files', 'junit.xml', 'results.json'].map((file) => join(folderOf(text), file));
    const all = ['', 'baseline.json', 'matrix.html', 'matrix.json', 'matrix.md', ...own];
    expect(new Set(readdirSync(root, { recursive: true }))).toEqual(new Set(all.map((file) => join('out', file))));
  });
  await fc.assert(property, { seed: 732, numRuns: 60, examples: [['../x'], ['::error::x'], ['Matrix.md']] });
});

test('ordinary text is printed as it is', () => {
  const text = 'system:node:worker-1\n\tat [::1]:6443, nomad#8892 → é 😀';
  expect(printable(text)).toBe(text);
  expect(printable('\x1b[31mred\x1b[0m\r\n  ::error::x')).toBe('red\n  : :error::x');
});

test('each name has a folder of its own, inside the output folder', () => {
  const owners = new Map<string, string>();
  forAwkwardText((name) => {
    const folder = folderOf(name);
    expect(dirname(join('/out', folder))).toBe('/out');
    expect(folder).toMatch(/^\w[\w.+@-]{0,99}$/);
    expect(evidencePathOf(`${name}/../${name}`)).toMatch(/^\w[\w.+@-]*(\/\w[\w.+@-]*)+$/);
    expect(owners.get(folder) ?? name).toBe(name);
    owners.set(folder, name);
  }, 1000);
  expect(evidencePathOf('attach/driver-registers')).toBe('attach/driver-registers');
  expect(folderOf('k3s-1.32.4-rc1+k3s1')).toBe('k3s-1.32.4-rc1+k3s1');
});
