import { stringify } from 'yaml';
import { z } from 'zod';
import { documentsIn, type Fixtures, type Nodes } from '../../../harness/sdk/index.ts';

const MANIFESTS = '/etc/kubernetes/manifests';

const probeSchema = z.looseObject({
  httpGet: z.looseObject({ host: z.string().optional(), port: z.union([z.string(), z.number()]) }).optional(),
});
const containerSchema = z.looseObject({
  image: z.string(),
  command: z.array(z.string()),
  livenessProbe: probeSchema.optional(),
  readinessProbe: probeSchema.optional(),
  startupProbe: probeSchema.optional(),
});
const staticPodSchema = z.looseObject({ spec: z.looseObject({ containers: z.tuple([containerSchema]) }) });
type StaticPod = z.infer<typeof staticPodSchema>;

/** The files that kubeadm wrote on a node. */
export class KubeadmNode {
  readonly #nodes: Nodes;
  readonly name: string;

  constructor({ nodes }: Fixtures, name: string) {
    this.#nodes = nodes;
    this.name = name;
  }

  static controlPlane(fixtures: Fixtures): KubeadmNode {
    const node = fixtures.cluster.nodes.find(({ role }) => role === 'control-plane');
    if (!node) throw new Error('The cluster has no control-plane node.');
    return new KubeadmNode(fixtures, node.name);
  }

  read(path: string): Promise<string> {
    return this.#run(['cat', path]);
  }

  async write(path: string, content: string): Promise<void> {
    await this.#run(['dd', `of=${path}`], content);
  }

  async staticPod(name: string): Promise<StaticPod> {
    return staticPodSchema.parse(documentsIn(await this.read(`${MANIFESTS}/${name}.yaml`), name)[0]);
  }

  async runStaticPod(name: string, pod: object): Promise<void> {
    // Moved into place, or the kubelet could read half of it.
    const draft = `/etc/kubernetes/${name}.draft`;
    await this.write(draft, stringify(pod, { version: '1.1' }));
    await this.#run(['mv', draft, `${MANIFESTS}/${name}.yaml`]);
  }

  #run(command: string[], input?: string): Promise<string> {
    return this.#nodes.run(this.name, command, input);
  }
}
