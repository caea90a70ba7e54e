import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// The package refers to itself by name, so the path holds for the sources and for dist/.
const root = dirname(createRequire(import.meta.url).resolve('seatrial/package.json'));

export function fixturePath(...parts: string[]): string {
  return join(root, 'fixtures', ...parts);
}
