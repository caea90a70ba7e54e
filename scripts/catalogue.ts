// Brings the catalogue of releases up to date from the makers' registries, and prints what changed: `npm run catalogue`.
import { writeFile } from 'node:fs/promises';
import { $ } from 'zx';
import { partsOf } from '../harness/containers/images/references.ts';
import { Repository } from '../harness/containers/images/registry-client.ts';
import { distributionNames, distributionOf } from '../harness/distributions/registry.ts';
import type { Release } from '../harness/distributions/release.ts';
import { updatedReleases } from './catalogue-update.ts';

const FILE = 'harness/distributions/releases.json';

const catalogue: Record<string, Release[]> = {};
for (const name of distributionNames) {
  const { releases, officialImage } = distributionOf(name);
  const repository = new Repository(officialImage(releases.at(-1)?.version ?? ''));
  const updated = updatedReleases(name, releases, await repository.tags());
  for (const release of updated.filter((each) => !releases.includes(each))) {
    const isPinned = releases.some(({ digest }) => digest);
    if (isPinned) release.digest = await repository.digestOf(partsOf(officialImage(release.version)).tag);
    console.log(`- ${name} ${release.version}`);
  }
  catalogue[name] = updated;
}
const lines = Object.entries(catalogue).map(
  ([name, releases]) => `"${name}": [\n${releases.map((release) => JSON.stringify(release)).join(',\n')}]`,
);
await writeFile(FILE, `{\n${lines.join(',\n')}}`);
await $({ preferLocal: true, quiet: true })`oxfmt ${FILE}`;
