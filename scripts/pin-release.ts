// Prints the surface.json of a release: node dist/scripts/pin-release.js BUILT-CHECKOUT
import { resolve } from 'node:path';
import { serialize } from '../harness/report/document.ts';
import { publicSurface } from './public-surface.ts';

process.stdout.write(
  serialize(await publicSurface(resolve(process.argv[2] ?? '.'), resolve('scripts/releases/0.1.0'))),
);
