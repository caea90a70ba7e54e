// Checks the workflows and action.yml with actionlint and shellcheck, from conda-forge.
import { delimiter, join } from 'node:path';
import { $, glob, YAML } from 'zx';
import { condaPackages } from '../../harness/containers/images/conda.ts';
import { readAction } from './definitions.ts';

const tools = await condaPackages(['actionlint=1.7.12', 'shellcheck=0.11.0'], {});
const shell = $({
  nothrow: true,
  quiet: true,
  env: { ...process.env, PATH: join(tools, 'bin') + delimiter + process.env['PATH'] },
});

// actionlint reads only workflows, so it gets the action's steps as a job of one.
const { inputs, outputs, runs } = readAction('action.yml');
const asWorkflow = {
  on: { workflow_call: { inputs: Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: 'string' }])) } },
  jobs: {
    action: {
      'runs-on': 'ubuntu-24.04',
      outputs: Object.fromEntries(Object.entries(outputs).map(([name, { value }]) => [name, value])),
      steps: runs.steps,
    },
  },
};

const workflows = await glob('.github/workflows/*.yml');
const reports = await Promise.all([
  shell`actionlint -config-file .github/actionlint.yaml ${workflows}`,
  shell({ input: YAML.stringify(asWorkflow) })`actionlint -stdin-filename action.yml -`,
  shell`shellcheck scripts/github/install.sh scripts/hosts/set-up.sh`,
]);
for (const { stdall } of reports) process.stdout.write(stdall);
process.exitCode = reports.every(({ ok }) => ok) ? 0 : 1;
