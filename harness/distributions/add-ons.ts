import { readManifests, type ManifestFile } from '../config/manifests.ts';
import { Origin } from '../config/origin.ts';
import { lastLines } from '../process/command.ts';
import type { Infrastructure } from './infrastructure.ts';

const APPLY = ['apply', '--server-side', '--force-conflicts', '--filename=-'];

/** Other objects cannot be made before these. */
const FIRST = ['CustomResourceDefinition', 'Namespace'];

/** The files in their order, after the definitions and namespaces that are in any of them. */
export function inOrderOfApplying(files: ManifestFile[]): ManifestFile[] {
  return [true, false]
    .flatMap((first) =>
      files.map(({ path, objects }) => ({
        path,
        objects: objects.filter(({ kind }) => FIRST.includes(kind) === first),
      })),
    )
    .filter(({ objects }) => objects.length > 0);
}

const STARTING =
  /connection refused|was refused|unable to handle the request|ServiceUnavailable|(apiserver|runtime core) not ready|failed calling webhook|serviceaccount "default" not found|namespaces "(default|kube-[a-z-]+)" not found|i\/o timeout|handshake timeout|request timed out/i;

/** Whether kubectl's complaint ends by itself: the API server, a webhook or a new definition is not served yet. */
export function passes(complaint: string, files: ManifestFile[]): boolean {
  const defined = JSON.stringify(files.flatMap(({ objects }) => objects.filter(({ kind }) => kind === FIRST[0])));
  const unknown = [...complaint.matchAll(/no matches for kind ("\w+") in version "[^"]*\/([^"]+)"/g)];
  if (unknown.length === 0) return STARTING.test(complaint);
  return unknown.every(([, kind, version]) => defined.includes(`"kind":${kind}`) && defined.includes(`"${version}"`));
}

/**
 * Each call applies what is left of the target's manifests, and says what holds them up, if anything. The node's own
 * kubectl does it: the client library would drop the fields that it does not know.
 */
export function addOns(infra: Infrastructure, kubeconfig: string): () => Promise<string | undefined> {
  const files = infra.target.manifests.flatMap((path) => readManifests(path, Origin.of('manifests')));
  const left = inOrderOfApplying(files);
  const kubectl = ['kubectl', `--kubeconfig=${kubeconfig}`, ...APPLY];
  const controlPlane = infra.containerOf(infra.controlPlane);
  return async () => {
    for (let next = left[0]; next !== undefined; left.shift(), next = left[0]) {
      const input = next.objects.map((object) => JSON.stringify(object)).join('\n');
      const { stderr, failure } = await controlPlane.exec(kubectl, { input, limit: 'nodeCommand' });
      if (failure === '') continue;
      const complaint = `${next.path} could not be applied: ${lastLines(stderr || failure, 10).slice(0, 2000)}`;
      if (passes(stderr, files)) return complaint;
      throw new Error(complaint);
    }
    return undefined;
  };
}
