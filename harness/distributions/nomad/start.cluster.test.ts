import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { architectureOf } from '../../containers/info.ts';
import { writeImages, writeLayer } from '../../containers/images/archive.ts';
import { condaPackages } from '../../containers/images/conda.ts';

const { at, write, resultsIn, seatrial } = testFolder();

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
    const layer = await writeLayer(at('layer'), { 'bin/nomad': { file: join(older, 'bin/nomad') } });
    const definition = { reference: 'example.test/nomad:old', layers: [layer] };
    const upgradeFrom = { image: await writeImages(at('old.tar'), [definition], { architecture }) };
    const target = { name: 'own', distribution: 'nomad', binaries, upgradeFrom, agentConfig: ['./agent.hcl'] };
    write('agent.hcl', agentConfig);
    write('seatrial.yaml', { targets: [target] });
    const args = ['run', 'own', '--only', 'upgrade/*', '--only', HOST_VOLUME];
    run = await seatrial(args, { stdio: 'inherit' });
    results = resultsIn('results/own');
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
