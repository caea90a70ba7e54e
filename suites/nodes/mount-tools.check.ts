import { check, failOn, skip, unsupported, type Fixtures } from '../../harness/sdk/index.ts';
import { nodesRegister } from '../node-auth/identity.check.ts';
import { nodesCanRead, nodesCanWrite } from '../node-auth/own-work.check.ts';
import { judgeTools, MOUNT } from './diagnosis/missing-tools.ts';
import { neededTools, type Storage } from './diagnosis/needed-tools.ts';
import { abridged, nameOf } from './diagnosis/real-nodes.ts';
import { realNodes } from './fixtures/lasting-troubles.ts';

async function readStorage(fixtures: Fixtures): Promise<Storage> {
  const { kube, cluster } = fixtures;
  const isChosen = (node: string | undefined): boolean => cluster.nodes.some(({ name }) => name === node);
  const [real, volumes, classes, csiNodes, pods] = await Promise.all([
    realNodes(fixtures),
    kube.list({ apiVersion: 'v1', kind: 'PersistentVolume' }),
    kube.list({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' }),
    kube.list({ apiVersion: 'storage.k8s.io/v1', kind: 'CSINode' }),
    kube.collect({ apiVersion: 'v1', kind: 'Pod' }, (pod) => (isChosen(pod.spec?.nodeName) ? [pod] : [])),
  ]);
  const nodes = real.filter((node) => isChosen(nameOf(node)));
  return { nodes, volumes, classes, csiNodes, pods };
}

export const nodesHaveTools = check(
  {
    id: 'nodes/mount-tools-are-installed',
    title: "Every node has the programs that the cluster's volumes and drivers run on it",
    why: 'The claim binds, and its pod never starts: the mount fails with "bad option" or "executable file not found".',
    fix: "Add the program's package to the node's image, or to the kubelet's if that runs in a container.",
    reference: 'https://github.com/kubernetes/minikube/issues/8514',
    needs: ['kubernetes', 'probe', 'disposable'],
    dependsOn: [nodesRegister.id, nodesCanRead.id, nodesCanWrite.id],
  },
  async (fixtures) => {
    const needs = neededTools(await readStorage(fixtures));
    if (needs.length === 0)
      unsupported('No volume, class or driver of the cluster is known to run a program of the nodes.');

    const nodes = [...new Set(needs.map(({ node }) => node))];
    const views = await fixtures.kube.findPrograms(nodes, [...new Set([MOUNT, ...needs.map(({ name }) => name)])]);
    fixtures.attach('programs.json', () => ({ needs, found: Object.fromEntries(views) }));

    const { findings, found, doubts } = judgeTools(needs, views);
    if (findings.length === 0 && found.length === 0) skip(doubts.join('\n'));
    doubts.forEach(fixtures.advise);
    failOn(findings);
    return `Found where they are run: ${abridged(found)}.`;
  },
);
