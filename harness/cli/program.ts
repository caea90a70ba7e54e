import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { printError } from './print-error.ts';
import { version } from './version.ts';

// Each command is loaded only when it runs: `list` and `--help` must not wait for a Kubernetes client.
export const program = new Command('seatrial')
  .description('Checks volumes, node identity and cloud-controller access on real Kubernetes and Nomad clusters.')
  .version(version)
  .configureOutput({ outputError: (text) => printError(text.trimEnd()) })
  .exitOverride();

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function count(value: string): number {
  if (!/^[1-9]\d?$/.test(value)) throw new InvalidArgumentError('It must be a number from 1 to 99.');
  return Number(value);
}

function factor(value: string): number {
  if (/^[\d.]+$/.test(value) && Number(value) >= 0.1 && Number(value) <= 100) return Number(value);
  throw new InvalidArgumentError('It must be a number from 0.1 to 100.');
}

function exitWith(code: number): void {
  process.exitCode = code;
}

function configured(name: string): Command {
  return program.command(name).option('--config <file>', 'the configuration (default: seatrial.yaml, if it is here)');
}

function checking(name: string, out: string): Command {
  return configured(name)
    .option('--only <glob>', 'run only these checks (repeats)', repeated)
    .option('--skip <glob>', 'leave out these checks (repeats)', repeated)
    .option('--quick', 'leave out the disruptive checks')
    .option('--jobs <n>', 'clusters at once (default: as many as the machine has room for)', count)
    .option('--concurrency <n>', 'checks at once on one cluster (default: all)', count)
    .option('--timeout-scale <factor>', 'multiply every time limit', factor)
    .option('--verbose', 'print each command, request and wait, as debug.log has them')
    .option('--out <dir>', 'where results go', out);
}

checking('run', 'results')
  .description('Start clusters, check them, report and remove them.')
  .argument(
    '[targets...]',
    'kind@1.34, k3s, or a name in the configuration (default: all of those, or the newest of each distribution)',
  )
  .option('--image <name|archive>', 'start the nodes from your image')
  .option('--binaries <file|dir>', 'start the nodes with your programs')
  .option('--upgrade-from <version>', 'start as this release, and upgrade in place')
  .option('--kubelet-version <version>', "run this older release on the workers' kubelets")
  .option('--kubeconfig <file>', 'check this running Kubernetes cluster')
  .option('--context <name>', 'check the running cluster of this kubeconfig context')
  .option('--nomad-address <url>', 'check this running Nomad cluster (the token comes from NOMAD_TOKEN)')
  .option('--disposable', 'allow privileged, cluster-wide and disruptive checks on the running cluster')
  .option('--chart <path>', "check your cloud controller's Helm chart")
  .option('--values <file>', 'values for that chart (repeats)', repeated)
  .option('--manifests <path>', "check your cloud controller's manifests (repeats)", repeated)
  .option('--chart-namespace <name>', 'the namespace of your cloud controller')
  .option('--require <glob>', 'exit 3 unless these checks ran (repeats)', repeated)
  .option('--fault <id>', 'break the cluster in a known way first')
  .addOption(new Option('--control <id>', 'make the cluster unusual but healthy first').conflicts('fault'))
  .option('--baseline <file>', 'accept the failures that this file records')
  .option('--keep', 'leave the clusters running')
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
  .argument('<old>')
  .argument('<new>')
  .action(async (before, after) => exitWith(await (await import('./diff.ts')).diff(before, after)));

checking('prove', 'results/proof')
  .description('Show that each fault turns its checks red and no others, and that no control turns any red.')
  .argument('[ids...]', 'faults and controls (default: all)')
  .option('--target <target>', 'prove on this target (repeats; default: the newest that each one fits)', repeated)
  .option('--resume', 'take over the proofs that are in the output folder')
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
  .description('Remove what seatrial left, and nothing else.')
  .option('--all', 'remove its cache and images too')
  .action(async (options) => exitWith(await (await import('./clean.ts')).clean(options)));
