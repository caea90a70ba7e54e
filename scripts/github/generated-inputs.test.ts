import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { withGeneratedInputs } from './generated-inputs.ts';

test.each(['action.yml', '.github/workflows/conformance.yml'])(
  '%s is up to date, or else `npm run inputs` makes it so',
  (file) => expect(withGeneratedInputs(readFileSync(file, 'utf8'))).toMatchFileSnapshot(resolve(file)),
);
