import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execaNode } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { architectureOf } from '../../containers/info.ts';
import { writeImages, writeLayer } from '../../containers/images/archive.ts';
import { condaPackages } from '../../containers/images/conda.ts';

const cwd = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
afterAll(() => rmSync(cwd, { recursive: true }));

const HOST_VOLUME = 'ownership/static-host-volume-keeps-its-owner';

// The read-only volume is a mistake, which a check can find only if this file has reached the agents.
const agentConfig = `
region     = "eu"
datacenter = "lab"
client {
  host_volume "seatrial" {
    path      = "/var/lib/host-volume"
    read_only = true
  }
}`;

describe("an upgrade from a user's Nomad image to their program, with their own agent configuration", () => {
  let run, results;
  beforeAll(async () => {
    const architecture = architectureOf(process.arch);
    const [older, binaries] = await Promise.all(
      ['1.9.7', '1.11.3'].map((version) => condaPackages([`nomad==${version}`], { architecture })),
    );
    const layer = await writeLayer(join(cwd, 'layer'), { 'bin/nomad': { file: join(older, 'bin/nomad') } });
    const definition = { reference: 'example.test/nomad:old', layers: [layer] };
    const upgradeFrom = { image: await writeImages(join(cwd, 'old.tar'), [definition], { architecture }) };
    const target = { name: 'own', distribution: 'nomad', binaries, upgradeFrom, agentConfig: ['./agent.hcl'] };
    writeFileSync(join(cwd, 'agent.hcl'), agentConfig);
    writeFileSync(join(cwd, 'seatrial.yaml'), JSON.stringify({ targets: [target] }));
    const args = ['run', 'own', '--only', 'upgrade/*', '--only', HOST_VOLUME];
    run = await execaNode(resolve('dist/harness/cli/main.js'), args, { cwd, reject: false, stdio: 'inherit' });
    results = JSON.parse(readFileSync(join(cwd, 'results/own/results.json'), 'utf8'));
  });

  test('reports the versions that the cluster had', () => {
    expect(results.target).toMatchObject({ origin: 'own', upgradedFrom: '1.9.7', version: '1.11.3' });
  });

  test('keeps its workload, data, owners and attachment', () => {
    const upgrades = results.checks.filter(({ id, leftOut }) => id.startsWith('upgrade/') && leftOut === undefined);
    expect(upgrades.map(({ id }) => id)).toContain('upgrade/data-survives');
    expect(upgrades.filter(({ outcome }) => outcome !== 'passed')).toEqual([]);
  });

  test('is judged with their configuration', () => {
    expect(results.checks.filter(({ outcome }) => outcome === 'failed')).toMatchObject([
      { id: HOST_VOLUME, message: expect.stringContaining('missing compatible host volumes') },
    ]);
    expect(run.exitCode).toBe(1);
  });
});
