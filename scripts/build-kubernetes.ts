// Builds a release of Kubernetes from its Go module, for `--binaries`: `npm run build:kubernetes -- 1.37.2 FOLDER`.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { $, fs, path, tempdir } from 'zx';
import { buildEnvironment, buildFlags } from '../harness/containers/images/go.ts';
import { kubernetesPrograms } from '../harness/distributions/kind/releases.ts';

const MODULE = 'k8s.io/kubernetes';
const [version = '', folder] = process.argv.slice(2);
const [, minor, rest] = /^v?1\.(\d+)(\.\d+(?:-[\w.]+)?)$/.exec(version) ?? [];
if (minor === undefined || folder === undefined) {
  console.error('Give a full version and a folder: npm run build:kubernetes -- 1.37.2 FOLDER');
  process.exit(2);
}

const release = `v1.${minor}${rest}`;
const cwd = tempdir();
const go = $({ cwd, verbose: false, env: { ...process.env, ...buildEnvironment, GOOS: 'linux', GOFLAGS: '-mod=mod' } });
try {
  await go`go mod init kubernetes-build`;
  const { GoMod } = z.object({ GoMod: z.string() }).parse(await go`go mod download -json ${MODULE}@${release}`.json());
  // Its go.mod finds these in its own tree. Each is published by itself, with 0 for a major version.
  const staged = (await readFile(GoMod, 'utf8')).match(/\S+(?= => \.\/staging\/)/g) ?? [];
  const replacements = staged.map((name) => `-replace=${name}=${name}@v0.${minor}${rest}`);
  await go`go mod edit -require=${MODULE}@${release} ${replacements}`;

  const stamps = ['k8s.io/component-base/version', 'k8s.io/client-go/pkg/version'].flatMap((home) =>
    Object.entries({ gitVersion: release, gitMajor: 1, gitMinor: minor }).map((pair) => `-X ${home}.${pair.join('=')}`),
  );
  const flags = buildFlags.map((flag) => (flag.startsWith('-ldflags=') ? [flag, ...stamps].join(' ') : flag));
  const commands = kubernetesPrograms.map((name) => `${MODULE}/cmd/${name}`);
  await go({ stdio: 'inherit' })`go build ${flags} -o=${path.resolve(folder)}/ ${commands}`;
} finally {
  await fs.remove(cwd);
}
