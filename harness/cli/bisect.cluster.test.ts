import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';

// Dynamic host volumes came with Nomad 1.10. Asking for them needs no image.
const CHECK = `import { check, unsupported } from 'seatrial';
export default check(
  { id: 'acme/host-volumes', title: 'Host volumes are listed', why: 'We use them.', fix: 'Upgrade.', needs: ['nomad'] },
  async ({ nomad }) => {
    const { status, text } = await nomad.send({ method: 'GET', path: 'volumes', query: { type: 'host' } });
    if (status !== 200 || !text.startsWith('[')) unsupported('Nomad lists no host volumes.');
  },
);`;
const { seatrial, read } = testFolder({ 'seatrial.yaml': 'suites: [./checks]', 'checks/volumes.ts': CHECK });

test('a release that this machine cannot get stays among those that may have brought the change', async () => {
  const args = ['bisect', 'nomad@1.9', 'nomad@1.11', '--only', 'acme'];
  const { stdout, exitCode } = await seatrial(args, { env: { SEATRIAL_OFFLINE: '1' } });

  expect(stdout).toContain('nomad-1.10 was not run: ');
  expect(stdout).toContain('Last unchanged: nomad-1.9\nFirst changed:  could not tell which of nomad-1.10, nomad-1.11');
  expect(stdout).toContain('acme/host-volumes: unsupported → passed');
  expect(exitCode).toBe(3);
  const { targets } = JSON.parse(read('bisect-results/matrix.json'));
  expect(targets.map(({ verdict }) => verdict)).toEqual(['conforming', 'not run', 'conforming']);
});
