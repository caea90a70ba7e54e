// The last step of the build.
import { writeSnapshot } from '../harness/cli/snapshot.ts';

await writeSnapshot();
