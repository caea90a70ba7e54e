import { z } from 'zod';
import { Flags } from './flags.ts';
import { readAs, titleOf, UnusableSource, type ShippedObject } from './manifests.ts';
import { providerIn } from './providers.ts';
import { commandsOf } from './shell-line.ts';

const text = z.coerce.string();
const texts = z.record(z.string(), text.optional()).default({});
const named = z.object({ name: z.string() });
const keyOf = named.extend({ key: z.string() });

const containerSchema = z.object({
  name: z.string(),
  image: z.string().default(''),
  command: z.array(text).default([]),
  args: z.array(text).default([]),
  ports: z.array(z.object({ name: z.string().optional(), containerPort: text })).default([]),
  envFrom: z
    .array(z.object({ prefix: z.string().default(''), configMapRef: named.optional(), secretRef: named.optional() }))
    .default([]),
  env: z
    .array(
      named.extend({
        value: text.default(''),
        valueFrom: z
          .object({
            configMapKeyRef: keyOf.optional(),
            secretKeyRef: keyOf.optional(),
            fieldRef: z.object({ fieldPath: z.string() }).optional(),
          })
          .optional(),
      }),
    )
    .default([]),
});
type Container = z.infer<typeof containerSchema>;

const podSchema = z.object({
  metadata: z.object({ annotations: texts }).prefault({}),
  spec: z.object({
    serviceAccountName: z.string().optional(),
    serviceAccount: z.string().optional(),
    containers: z.array(containerSchema),
  }),
});
const templatedSchema = z.object({ spec: z.object({ template: podSchema }) }).transform(({ spec }) => spec.template);
const TEMPLATED = ['Deployment', 'DaemonSet', 'StatefulSet', 'ReplicaSet'];

const templateSchema = z.object({ metadata: z.looseObject({}).prefault({}), spec: z.looseObject({}) });
const holderSchema = z.object({ spec: z.object({ template: templateSchema }) }).transform(({ spec }) => spec.template);

/** The container that runs a cloud controller, with what its pod gives it. */
export interface Workload {
  /** `DaemonSet ccm` */
  title: string;
  kind: string;
  name: string;
  /** Its pod, whole. */
  template: z.infer<typeof templateSchema>;
  container: string;
  image: string;
  /** Empty where the image's entry point is run. */
  program: string;
  provider: string | undefined;
  account: { name: string; namespace: string };
  flags: Flags;
  ports: Container['ports'];
  annotations: Record<string, string | undefined>;
}

function environmentOf(container: Container, namespace: string, manifests: ShippedObject[]): Map<string, string> {
  const dataOf = (kind: string, reference: { name: string } | undefined): Map<string, string> => {
    const holder = manifests.find(
      (one) => one.kind === kind && one.metadata.name === reference?.name && one.metadata.namespace === namespace,
    );
    if (!holder) return new Map();
    const { data, stringData } = readAs(z.object({ data: texts, stringData: texts }), holder);
    const decoded = (value: string): string => (kind === 'Secret' ? Buffer.from(value, 'base64').toString() : value);
    return new Map([
      ...Object.entries(data).map(([key, value = '']) => [key, decoded(value)] as const),
      ...Object.entries(stringData).map(([key, value = '']) => [key, value] as const),
    ]);
  };
  const environment = new Map<string, string>();
  for (const { prefix, configMapRef, secretRef } of container.envFrom) {
    for (const [key, value] of [...dataOf('ConfigMap', configMapRef), ...dataOf('Secret', secretRef)]) {
      environment.set(prefix + key, value);
    }
  }
  for (const { name, value, valueFrom } of container.env) {
    const { configMapKeyRef, secretKeyRef, fieldRef } = valueFrom ?? {};
    const found = valueFrom
      ? (dataOf('ConfigMap', configMapKeyRef).get(configMapKeyRef?.key ?? '') ??
        dataOf('Secret', secretKeyRef).get(secretKeyRef?.key ?? '') ??
        (fieldRef?.fieldPath === 'metadata.namespace' ? namespace : undefined))
      : expanded(value, environment);
    if (found === undefined) environment.delete(name);
    else environment.set(name, found);
  }
  return environment;
}

/** As the kubelet does it. */
function expanded(word: string, environment: Map<string, string>): string {
  return word.replaceAll(/\$\$|\$\(([^)]+)\)/g, (written, name?: string) =>
    name === undefined ? '$' : (environment.get(name) ?? written),
  );
}

const CONTROLLER_NAME = /cloud-controller-manager[^/]*$/;

/** 2 for the flag, 1 for the name: some providers build theirs in, and take no --cloud-provider. */
function likelihood(words: string[], image: string): number {
  const provider = new Flags(words).written('cloud-provider');
  // Kubernetes' own components say `external`, and the cluster autoscaler has a flag of the same name.
  if (provider === 'external' || /autoscaler/.test(`${image} ${words[0]}`)) return 0;
  const isNamed = [image, ...words.slice(0, 2)].some((word) => !word.startsWith('-') && CONTROLLER_NAME.test(word));
  return (provider ? 2 : 0) + (isNamed ? 1 : 0);
}

/** Each command that the container may run: its own, or those of the script that it gives to a shell. */
function commandsIn(container: Container, environment: Map<string, string>): string[][] {
  const words = [...container.command, ...container.args].map((word) => expanded(word, environment));
  const shell = words.findIndex((word) => /(^|\/)(ba|da|a)?sh$/.test(word));
  const option = words.findIndex((word, index) => index > shell && /^-[a-z]*c[a-z]*$/.test(word));
  if (shell < 0 || option < 0) return [words];
  const [script = '', ...parameters] = words.slice(option + 1);
  return commandsOf(script, parameters, environment);
}

function candidatesIn(manifest: ShippedObject, manifests: ShippedObject[]): { workload: Workload; rank: number }[] {
  const isBare = manifest.kind === 'Pod';
  if (!isBare && !TEMPLATED.includes(manifest.kind)) return [];
  const { metadata, spec } = readAs(isBare ? podSchema : templatedSchema, manifest);
  const { namespace = 'default' } = manifest.metadata;
  const account = { name: spec.serviceAccountName || spec.serviceAccount || 'default', namespace };
  return spec.containers.flatMap((container) => {
    const { name, image, ports } = container;
    const title = `${titleOf(manifest)}${spec.containers.length > 1 ? ` (container ${name})` : ''}`;
    // Of a script's commands the last is the one that stays: an earlier one may only print the flags.
    const [best] = commandsIn(container, environmentOf(container, namespace, manifests))
      .map((words) => ({ words, score: likelihood(words, image) }))
      .toReversed()
      .toSorted((one, other) => other.score - one.score);
    if (!best?.score) return [];
    const flags = new Flags(best.words);
    const program = best.words.slice(0, 1).find((word) => !word.startsWith('-')) ?? '';
    const workload: Workload = {
      title,
      kind: manifest.kind,
      name: manifest.metadata.name,
      template: readAs(isBare ? templateSchema : holderSchema, manifest),
      container: name,
      image,
      program,
      provider: flags.written('cloud-provider') || providerIn(`${image} ${program}`),
      account,
      ports,
      flags,
      annotations: metadata.annotations,
    };
    // A bare Pod beside a DaemonSet is an alternative to it.
    return [{ workload, rank: best.score * 2 + (isBare ? 0 : 1) }];
  });
}

/** The containers of one object that may be cloud controllers. `manifests` give the values of their variables. */
export function controllersIn(manifest: ShippedObject, manifests: ShippedObject[]): Workload[] {
  return candidatesIn(manifest, manifests).map(({ workload }) => workload);
}

export function findController(manifests: ShippedObject[]): Workload {
  const candidates = manifests.flatMap((manifest) => candidatesIn(manifest, manifests));
  const top = Math.max(...candidates.map(({ rank }) => rank));
  const best = candidates.filter(({ rank }) => rank === top).map(({ workload }) => workload);
  if (best.length > 1) {
    const titles = best.map(({ title }) => title).join(', ');
    throw new UnusableSource(`There are ${best.length} cloud controllers: ${titles}. Give the manifests of one.`);
  }
  if (best[0]) return best[0];
  const kinds = [...new Set(manifests.map(({ kind }) => kind))].join(', ') || 'no object at all';
  throw new UnusableSource(
    'There is no cloud controller: no container is given --cloud-provider or runs a program named ' +
      `…cloud-controller-manager. Found: ${kinds}.`,
  );
}
