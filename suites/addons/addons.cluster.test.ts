import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeImages, writeLayer } from '../../harness/containers/images/archive.ts';
import { buildEnvironment, buildFlags } from '../../harness/containers/images/go.ts';
import { architectureOf } from '../../harness/containers/info.ts';
import { testFolder } from '../../scripts/test-folder.ts';

const { at, write, resultsIn, seatrial } = testFolder();
const OWN = 'addons/own-workloads-start';
const checkIn = (path, id) => resultsIn(path).checks.find((check) => check.id === id);

test("each of a chart's broken workloads is named with its own cause, and none of the healthy ones", async () => {
  const args = ['run', 'kind@1.34', '--fault=add-ons-cannot-start', '--only=addons'];

  const { exitCode } = await seatrial(args, { stdio: 'inherit' });

  const { findings } = checkIn('results/kind-1.34', OWN);
  expect(findings.map(({ key }) => key).sort()).toEqual([
    'DaemonSet add-ons-baseline/on-the-host: pods are refused',
    'Deployment add-ons/crashing: container main exits',
    'Deployment add-ons/intolerant: taint node-role.kubernetes.io/control-plane:NoSchedule',
    expect.stringMatching(/^Job add-ons\/misnamed: image /),
    'StatefulSet add-ons/secretless: no Secret licence',
  ]);
  expect(checkIn('results/kind-1.34', 'addons/system-workloads-start').outcome).toBe('passed');
  expect(exitCode).toBe(1);
});

// On the worker, because the server's own client cannot be restarted.
const PLUGIN = `job "theirs" {
  constraint {
    attribute = "\${node.unique.name}"
    value     = "worker-1"
  }
  group "csi" {
    task "plugin" {
      driver = "docker"
      config {
        image      = "example.test/plugin:rc1"
        args       = ["--name=theirs", "--node-id=\${node.unique.name}", "--state-dir=/state", "--expand=online", "--endpoint=unix:///csi/csi.sock"]
        volumes    = ["/var/lib/theirs:/state"]
        privileged = true
      }
      csi_plugin {
        id        = "theirs"
        type      = "monolith"
        mount_dir = "/csi"
      }
    }
  }
}`;

describe("a Nomad plugin from the user's own image and job", () => {
  let run;
  beforeAll(async () => {
    const go = execa({ cwd: 'fixtures/programs', env: buildEnvironment });
    await go`go build ${buildFlags} -o ${at('plugin')} ./cmd/witness`;
    const layers = [await writeLayer(at('layer'), { plugin: { file: at('plugin') } })];
    const image = { reference: 'example.test/plugin:rc1', layers, entrypoint: ['/plugin'] };
    await writeImages(at('plugin.tar'), [image], { architecture: architectureOf(process.arch) });
    write('plugin.nomad.hcl', PLUGIN);
    const addOns = { images: ['./plugin.tar'], jobs: ['./plugin.nomad.hcl'], csiPlugins: ['theirs'] };
    write('own.yaml', { targets: [{ name: 'own', distribution: 'nomad', ...addOns }] });
    const only = ['--only=addons', '--only=storage/mounted-volume-*', '--only=storage/snapshot-is-restored'];
    run = await seatrial(['run', '--config=own.yaml', '--out=own', ...only], { stdio: 'inherit' });
  });
  const outcomeOfTheirs = (id) => checkIn('own/own', id).parts.find(({ name }) => name === 'theirs').outcome;

  test('starts', () => {
    expect(checkIn('own/own', OWN).message).toBe('Up, or ended well: job default/theirs.');
    expect(run.exitCode).toBe(0);
  });

  test('is judged by what it declares', () => {
    expect(outcomeOfTheirs('storage/mounted-volume-expands')).toBe('passed');
    expect(outcomeOfTheirs('storage/mounted-volume-survives-an-agent-restart')).toBe('passed');
    expect(outcomeOfTheirs('storage/mounted-volume-survives-a-driver-restart')).toBe('passed');
    expect(outcomeOfTheirs('storage/snapshot-is-restored')).toBe('unsupported');
  });
});
