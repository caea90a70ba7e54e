// The last step of the build.
import { chmodSync } from 'node:fs';
import { writeSnapshot } from '../harness/cli/snapshot.ts';

await writeSnapshot();
// npx sets the mode only at its first call in a folder, so a dist/ that was made anew could not be run.
chmodSync(new URL('../harness/cli/main.js', import.meta.url), 0o755);
