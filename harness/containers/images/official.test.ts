import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { officialPrograms } from './official.ts';

test.each(['attacher', 'provisioner', 'resizer', 'snapshotter'])(
  'the %s that is pulled is the one that is built',
  (name) => {
    const built = new RegExp(`/external-${name}/v\\d+ (\\S+)`).exec(
      readFileSync('fixtures/programs/go.mod', 'utf8'),
    )[1];
    expect(officialPrograms[`csi-${name}`].split(':')[1]).toBe(built);
  },
);
