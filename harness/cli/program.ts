import { Argument, Command } from 'commander';
import { CHECKING_FLAGS, CONFIG_FLAG, optionsOf, repeated, RUN_FLAGS, type Flag } from '../config/flag-table.ts';
import { printError } from './print-error.ts';
import { version } from './version.ts';

// Each command is loaded only when it runs: `list` and `--help` must not wait for a Kubernetes client.
export const program = new Command('seatrial')
  .description('Checks volumes, node identity and cloud-controller access on real Kubernetes and Nomad clusters.')
  .version(version)
  .configureOutput({ outputError: (text) => printError(text.trimEnd()) })
  .exitOverride();

function exitWith(code: number): void {
  process.exitCode = code;
}

function configured(name: string, flags: Record<string, Flag> = CONFIG_FLAG): Command {
  const command = program.command(name);
  for (const option of optionsOf(flags)) command.addOption(option);
  return command;
}

configured('run', RUN_FLAGS)
  .description('Start clusters, check them, report and remove them.')
  .argument(
    '[targets...]',
    'kind@1.34, k3s, or a name in the configuration (default: all of those, or the newest of each distribution)',
  )
  .option('--out <dir>', 'where results go', 'results')
  .action(async (targets, options) => exitWith(await (await import('./run.ts')).run(targets, options)));

configured('up')
  .description('Start a cluster, leave it running, and print how to reach it.')
  .argument('<target>')
  .action(async (target, options) => exitWith(await (await import('./up.ts')).up(target, options)));

configured('list')
  .description('List the checks, the faults, the controls or the targets.')
  .addArgument(new Argument('[what]').choices(['checks', 'faults', 'controls', 'targets']).default('checks'))
  .option('--json', 'print an array of objects')
  .action(async (what, options) => exitWith(await (await import('./list.ts')).list(what, options)));

configured('explain')
  .description('Say what a check, a fault or a control is about, and how to fix it.')
  .argument('<id>')
  .action(async (id, options) => exitWith(await (await import('./explain.ts')).explain(id, options)));

program
  .command('matrix')
  .description('Merge results from any number of runs into one matrix.')
  .argument('<paths...>', 'results.json files, or folders that hold them')
  .option('--out <dir>', 'where the matrix goes', 'results')
  .option('--expect <target>', 'show this target as missing if it has no results (repeats)', repeated)
  .action(async (paths, options) => exitWith(await (await import('./matrix.ts')).matrix(paths, options)));

program
  .command('baseline')
  .description('Record the failures in results as known.')
  .argument('<paths...>', 'results.json files, or folders that hold them')
  .option('--out <file>', 'the baseline to write or bring up to date')
  .action(async (paths, options) => exitWith(await (await import('./baseline.ts')).baseline(paths, options)));

program
  .command('diff')
  .description('Show what changed between two sets of results.')
  .argument('<old>', 'a results.json file, or a folder that holds some')
  .argument('<new>', 'the results to compare with those')
  .action(async (before, after) => exitWith(await (await import('./diff.ts')).diff(before, after)));

// Each of its targets is chosen by the results of the one before.
const { jobs: _jobs, ...BISECT_FLAGS } = CHECKING_FLAGS;

configured('bisect', BISECT_FLAGS)
  .description('Find the first target at which the outcome of a check changes. Select the check with --only.')
  .argument('<targets...>', 'two or more, in order; two stock releases stand for all between them')
  .option('--out <dir>', 'where results go', 'bisect-results')
  .action(async (targets, options) => exitWith(await (await import('./bisect.ts')).bisect(targets, options)));

configured('prove', CHECKING_FLAGS)
  .description('Show that each fault turns its checks red and no others, and that no control turns any red.')
  .argument('[ids...]', 'faults and controls (default: all)')
  .option('--out <dir>', 'where results go', 'results/proof')
  .option('--target <target>', 'prove on this target (repeats; default: the newest that each one fits)', repeated)
  .option('--resume', 'reuse the proofs that are in the output folder')
  .action(async (ids, options) => exitWith(await (await import('./prove.ts')).prove(ids, options)));

configured('images')
  .description('List all that a run needs, or move it to a registry or to another machine.')
  .argument('[targets...]', 'default: those of `run`')
  .option('--push <registry>', 'push the images there')
  .option('--save <file>', 'write one archive that is enough for a run with no network')
  .option('--load <file>', 'put such an archive into the cache')
  .option('--platform <platform>', "linux/amd64 or linux/arm64 (default: the engine's)")
  .option('--own', 'only the images that seatrial builds')
  .option('--json', 'print the list as an array of objects')
  .action(async (targets, options) => exitWith(await (await import('./images.ts')).images(targets, options)));

program
  .command('doctor')
  .description('Say what this machine can run.')
  .action(async () => exitWith(await (await import('./doctor.ts')).doctor()));

program
  .command('clean')
  .description("Remove what seatrial left, and what exceeds its cache's limit.")
  .option('--all', 'remove its cache and images too')
  .action(async (options) => exitWith(await (await import('./clean.ts')).clean(options)));
