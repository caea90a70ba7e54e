import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { testFolder } from '../../scripts/test-folder.ts';
import { leastRule } from '../sdk/index.ts';
import { fixFilesOf, withFixFiles } from './fix-files.ts';
import { combineYaml, splitFix } from './fix-yaml.ts';
import { labelled } from './labelled.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix } from './matrix.ts';
import { check, failedWith, refused, run } from './samples/runs.ts';
import { removeEarlierResults, writeResults } from './store.ts';
import { summary } from './summary.ts';

function objectsIn(yaml: string) {
  const documents = parseAllDocuments(yaml, { version: '1.1' });
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  return documents.map((document) => document.toJS());
}
const kindsIn = (yaml: string) => objectsIn(yaml).map(({ kind }) => kind);
const configMap = (data: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ../My Map\ndata:\n  ${data}`;
const fixedBy = (...fixes: string[]) =>
  run(
    'kind@1.34.3',
    fixes.map((fix, n) => failedWith(`a/${n}`, { key: `${n}`, summary: 'Wrong.\nkind: Pod', fix })),
  );

const twoAccounts = withFixFiles(
  run('kind@1.34.3', [
    failedWith('a/one', refused('csi', 'get', 'nodes'), refused('other', 'get', 'pods')),
    failedWith('a/two', refused('csi', 'list', 'nodes')),
  ]),
);
const GRANT = ['ClusterRole', 'ClusterRoleBinding'];

test.each([
  ['Set it.', undefined],
  ['Apply this:\nkind: A\n---\nkind: B', 'kind: A\n---\nkind: B'],
  ['Add this rule:\n- { verbs: [ get ] }', '- { verbs: [ get ] }'],
  ['Run this:\nkubectl get pods', undefined],
  ['Not this:\nkind: [A', undefined],
  ['Nor this:\nkind: *missing', undefined],
])('the YAML of %j', (fix, yaml) => {
  expect(splitFix(fix)).toEqual({ words: yaml ? fix.split('\n')[0] : fix, yaml });
});

test('grants to one account become one role, which allows no more than they do together', () => {
  const grant = (verb: string, resource: string, resourceNames?: string[]) =>
    leastRule({ user: 'u', verb, apiGroup: '', resource, resourceNames });
  const grants = [
    grant('get', 'pods'),
    grant('list', 'pods'),
    grant('get', 'nodes', ['a']),
    grant('get', 'nodes', ['b']),
  ];
  const [role, binding, ...more] = objectsIn(combineYaml([...grants, grant('delete', 'nodes', ['a'])]));
  expect(role.rules).toEqual([
    { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list'] },
    { apiGroups: [''], resources: ['nodes'], resourceNames: ['a', 'b'], verbs: ['get'] },
    { apiGroups: [''], resources: ['nodes'], resourceNames: ['a'], verbs: ['delete'] },
  ]);
  expect([binding.roleRef.name, binding.subjects.length, more]).toEqual([role.metadata.name, 1, []]);
});

test("the terminal's YAML can be pasted whole, however narrow the terminal is", () => {
  const [yaml = '', ending] = summary([twoAccounts], { out: 'results', width: 60 }).split('\n\nkind-1.34 (');
  expect(kindsIn(yaml)).toEqual([...GRANT, ...GRANT]);
  expect(ending).toContain('yaml: above, and in results/kind-1.34/fixes/storage-other-get-pods.yaml\n');
  expect(summary([{ ...twoAccounts, fixes: undefined }])).toContain('yaml: above\n');
});

test('the job summary has it once, in a code block that no text can close', () => {
  const blocks = (page: string) => marked.lexer(page).flatMap((token) => (token.type === 'code' ? [token.text] : []));
  const page = matrixMarkdown(buildMatrix([twoAccounts]));
  expect(blocks(page).map(kindsIn)).toEqual([GRANT, GRANT]);
  expect(page.match(/roleRef/g)).toHaveLength(2);
  const fenced = configMap('a: |\n   ```\n   <b>');
  expect(blocks(matrixMarkdown(buildMatrix([fixedBy(`Apply:\n${fenced}`)])))).toEqual([fenced]);
});

test('results that have the YAML indented in their message show it as well', () => {
  const finding = refused('csi', 'get', 'nodes');
  const older = check('a/one', 'failed', { findings: [finding], message: labelled('fix', finding.fix ?? '') });
  expect(matrixMarkdown(buildMatrix([run('kind@1', [older])])).match(/^roleRef|<br>roleRef/gm)).toEqual(['roleRef']);
});

test('only whole objects are saved, under safe and distinct names, and without secrets', () => {
  const fixes = [configMap('password: s3cr3t-value'), configMap('a: b'), 'readOnlyPort: 0'];
  const files = fixFilesOf(fixedBy(...fixes.map((yaml) => `Use this:\n${yaml}`)));
  expect([...files.keys()]).toEqual(['fixes/my-map.yaml', 'fixes/my-map.2.yaml']);
  expect([...files.values()].map(kindsIn)).toEqual([['ConfigMap'], ['ConfigMap']]);
  expect(files.get('fixes/my-map.yaml')).toMatch(/# First fill in each \[redacted]\.\n[^]*password: \[redacted]\n$/);
});

test("a run's fix files go with its results, and the user's own files stay", async () => {
  const out = testFolder().path;
  const fixes = join(out, 'kind-1.34', 'fixes');
  await writeResults(out, twoAccounts);
  const stored = JSON.parse(readFileSync(join(out, 'kind-1.34', 'results.json'), 'utf8'));
  expect(stored.fixes).toEqual(readdirSync(fixes).map((name) => `fixes/${name}`));
  expect(kindsIn(readFileSync(join(out, 'kind-1.34', stored.fixes[0]), 'utf8'))).toEqual(GRANT);

  await removeEarlierResults(out, ['kind-1.34']);
  expect(existsSync(fixes)).toBe(false);

  await writeResults(out, twoAccounts);
  writeFileSync(join(fixes, 'mine.yaml'), '');
  await writeResults(out, run('kind@1.34.3', [check('a/one', 'passed')]));
  expect(readdirSync(fixes)).toEqual(['mine.yaml']);
});
