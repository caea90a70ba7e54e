import { expect, test, vi } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { condaPackages } from './conda.ts';

const ABSENT = 'tool =1 does not exist (perhaps a typo or a missing channel).';

test.each([
  [ABSENT, 'ImageUnavailable'],
  [`warning  libmamba Download error (28) Timeout was reached\n${ABSENT}`, 'Error'],
  [`warning  libmamba Subdir conda-forge/linux-64 not loaded!\n${ABSENT}`, 'Error'],
  ['CondaHTTPError: HTTP 503 SERVICE UNAVAILABLE', 'Error'],
])('only a channel that was read can lack a package: %j is %s', async (words, name) => {
  const client = '#!/bin/sh\n[ "$1" = --version ] && exit\necho "$WORDS" >&2\nexit 1\n';
  const folder = testFolder({ micromamba: client }).path;
  vi.stubEnv('PATH', folder).stubEnv('SEATRIAL_CACHE', folder).stubEnv('WORDS', words);
  await expect(condaPackages(['tool=1'], {})).rejects.toMatchObject({ name });
});
