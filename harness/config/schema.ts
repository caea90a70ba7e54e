import { z } from 'zod';
import { distributionNames } from '../distributions/registry.ts';
import { cloudSourceSchema, installedCloudSchema } from '../sdk/cloud-source.ts';
import { ownSettingsSchema, type OwnSettings } from '../sdk/own-storage.ts';
import { EMPTY } from './origin.ts';
import { FOLDER_NAME, hookNames, type HookName } from './target.ts';
import { timeoutsSchema } from './timeouts.ts';

const text = z.string().regex(/\S/, EMPTY);
const inline = z.record(z.string(), z.unknown());
const nodePath = z
  .string()
  .regex(/^(?!.*\/\.\.(\/|$))\/.+$/, 'This is a path on the nodes. Start it with "/", and leave out "..".');

/** A list, or its only item. */
function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}

const VERSION = /^[vV]?\d+\.\d+(\.\d+([-+][\w.+-]+)?)?$/;
const version = z
  .string()
  .regex(VERSION, 'This is not a version. Write a minor such as "1.34", or a release such as 1.34.3.');
// The loader reads an unquoted 1.30 as text. An editor sees a number.
const writtenVersion = z.union([version, z.number().transform(String)]);

const build = {
  version: writtenVersion.describe(
    'A minor or a full version. Default: the newest that has a source, or whatever your image or binaries are.',
  ),
  image: text.describe('A node image: its name, or the path of an archive. A local image is never pulled over.'),
  binaries: text.describe('The path of your k3s or nomad program, or of a folder of Kubernetes programs.'),
};
const buildSchema = z.strictObject(build).partial();
export type BuildEntry = z.infer<typeof buildSchema>;
const otherBuild = z.union([writtenVersion.transform((written): BuildEntry => ({ version: written })), buildSchema]);

const componentFlags = list(z.string().regex(/^--[^=\s]+(=|$)/, 'Write each flag as one item, --name=value.'));

const namespace = z.string().regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'A namespace has only a-z, 0-9 and "-".');

const HOOKS: Record<HookName, string> = {
  loadImages: "Puts seatrial's images on the nodes.",
  restartKubelet: "Restarts a node's kubelet or Nomad agent.",
  rebootNode: 'Reboots a node.',
  rejoinNode: 'Wipes a node, and has it join again under its name.',
  rotateCertificates: "Renews the control plane's certificates, and on Kubernetes the key that signs tokens.",
  stopNode: 'Stops a node.',
  resumeNode: 'Brings back a node that stopNode stopped.',
  upgrade: 'Upgrades the cluster in place.',
  auditLog: "Prints the API server's audit log.",
  exec: 'Runs a command on a node.',
};
const command = list(z.string()).refine(([program = '']) => program !== '', 'Name a program, then its arguments.');

/** A client takes a first part with no dot and no port for a user of Docker Hub. */
export const REGISTRY =
  /^(?=localhost(\/|$)|[^/]*[.:])([a-z\d]([a-z\d.-]*[a-z\d])?|\[[\da-f:]+\])(:\d{1,5})?(\/[a-z\d]+(([._]|__|-+)[a-z\d]+)*)*\/?$/;

/** A name, or a name with the size to ask for and the platform's further settings. */
function storage(size: z.ZodString, more: z.ZodRawShape): z.ZodType<({ name: string; size?: string } & OwnSettings)[]> {
  const { accessModes, volumeModes } = ownSettingsSchema.shape;
  const sized = size.optional().describe('The size of the volumes to ask for. Default: 1 GiB.');
  return list(
    z.union([
      text.transform((name) => ({ name })),
      z.strictObject({ name: text, size: sized, accessModes, volumeModes, ...more }),
    ]),
  );
}
const { snapshotClass, clone, parameters, secrets } = ownSettingsSchema.shape;

const labelKey = z
  .string()
  .regex(
    /^([a-z\d]([a-z\d.-]*[a-z\d])?\/)?[A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?$/,
    'This is not a valid Kubernetes key. Write name or example.com/name.',
  );
// The loader reads a number as text, and a label may well be `true`.
const scalar = z.union([z.string(), z.union([z.number(), z.boolean()]).transform(String)]);
const textsOf = (setting: z.ZodOptional<z.ZodType>): z.ZodType =>
  z
    .record(z.string(), scalar)
    .describe(setting.unwrap().description ?? '')
    .optional();
const labelValue = scalar.refine(
  (value) => /^([A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?)?$/.test(value),
  "A label's value has up to 63 of A-Z a-z 0-9 . _ -, and starts and ends with a letter or a digit.",
);
const quantities = z.record(
  labelKey,
  scalar.refine(
    (value) => /^(\d+\.?\d*|\.\d+)([mk]|[KMGTPE]i|[MGTPE])?$/.test(value),
    'Write a quantity, such as 100m or 64Mi.',
  ),
);

/** Set at the top for every target, or on one target. */
const shared = {
  csi: z
    .strictObject({
      driver: z
        .enum(['auto', 'hostpath', 'witness'])
        .optional()
        .describe('The default, auto, uses csi-hostpath if its images are available, and witness otherwise.'),
    })
    .describe('The CSI driver that seatrial installs.'),
  registry: z
    .string()
    .max(200)
    .regex(
      REGISTRY,
      'Write a host with a dot or a port, and an optional path: mirror.example.com/team. No https://, no capitals.',
    )
    .transform((written) => written.replace(/\/$/, ''))
    .describe('The host[:port][/path] to pull images from, instead of the upstream registries.'),
  imagePullSecrets: list(text).describe('Kubernetes Secrets that give access to the registry.'),
  timeouts: timeoutsSchema,
};

/** Everything about a target but its name. Flags are read with it too. */
export const settingsSchema = z
  .strictObject({
    distribution: z.string().toLowerCase().pipe(z.enum(distributionNames)).describe('The kind of cluster to start.'),
    ...build,
    controlPlanes: z
      .literal([1, 3], 'There can be 1 or 3 control planes.')
      .describe('Control-plane nodes, or Nomad servers: 1 or 3. Three stand behind a load balancer. Default: 1.'),
    workers: z
      .int()
      .min(0, 'There can be 0 to 20 workers.')
      .max(20, 'There can be 0 to 20 workers.')
      .describe('Nodes besides the control planes, from 0 to 20. Default: those of kindConfig, or 1.'),
    args: z
      .strictObject({
        apiServer: componentFlags.describe('Flags of kube-apiserver.'),
        controllerManager: componentFlags.describe('Flags of kube-controller-manager.'),
        scheduler: componentFlags.describe('Flags of kube-scheduler.'),
        kubelet: componentFlags.describe('Flags of every kubelet.'),
        server: list(text).describe("Arguments of `k3s server`, or of Nomad's server."),
        agent: list(text).describe("Arguments of `k3s agent`, or of Nomad's clients."),
      })
      .partial()
      .describe('More flags for each component. Write a Kubernetes flag as one item, --name=value.'),
    files: z
      .record(nodePath, text)
      .describe(
        'Text files to put on every node before it starts. The key is the path on the node, and the value is the path here.',
      ),
    images: list(text).describe(
      "Your add-ons' images, each a name or the path of an archive. They are put on every node before any add-on.",
    ),
    manifests: list(text).describe('Files or folders of manifests, applied before any check.'),
    charts: list(
      z.strictObject({
        chart: text.describe('The path of a Helm chart: a folder or an archive.'),
        values: list(text).default([]).describe("Paths of the chart's values files."),
        namespace: namespace.optional().describe('The namespace of the release, made if need be. Default: default.'),
        release: z
          .string()
          .regex(/^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$/, 'A release has up to 53 of a-z, 0-9, "." and "-".')
          .optional()
          .describe("The name of the release. Default: that of the chart's folder or archive, without its version."),
      }),
    ).describe('Helm charts, installed in this order after the manifests.'),
    jobs: list(text).describe('Files of Nomad jobs, in HCL or JSON, submitted in this order before any check.'),
    kindConfig: z
      .union([text, inline])
      .describe(
        'A kind configuration, as a path or inline. A relative hostPath is relative to the file that holds it.',
      ),
    agentConfig: list(z.union([text, inline])).describe(
      'Paths of HCL or JSON files, or inline objects, which every Nomad agent reads in this order.',
    ),
    kubeletVersion: otherBuild.describe(
      "What the workers' kubelets run, up to three minors behind: a version, or a map of `version` and `image` or `binaries`.",
    ),
    upgradeFrom: otherBuild.describe(
      'What the cluster starts as, before it is upgraded in place: a version, or a map of `version` and `image` or `binaries`.',
    ),

    kubeconfig: list(text).describe(
      'The kubeconfig of an external cluster. Several, as a list or joined by ":", are merged as in KUBECONFIG, and each must exist.',
    ),
    context: text.describe(
      'The context to use. Default: the current one when the run starts. Without a kubeconfig, it is looked up in $KUBECONFIG or ~/.kube/config.',
    ),
    nomadAddress: z
      .string()
      .regex(
        /^https?:\/\/[^\s@?#/][^\s@?#]*$/,
        'Write an address such as https://nomad.example.com:4646. The token comes from NOMAD_TOKEN.',
      )
      .describe('The address of an external Nomad cluster. The token comes from NOMAD_TOKEN.'),
    namespace: text.describe('The Nomad namespace to work in.'),
    datacenters: list(text).describe('The Nomad datacenters to run jobs in.'),
    disposable: z.boolean().describe('Allows privileged, cluster-wide and disruptive checks on an external cluster.'),
    sharedDirectory: nodePath.describe('A directory that has the same path and the same content on every node.'),
    hooks: z
      .strictObject(Object.fromEntries(hookNames.map((name) => [name, command.optional().describe(HOOKS[name])])))
      .describe('Programs that do what the API cannot. Each is a program and its first arguments; no shell reads it.'),

    kubeletDirectory: nodePath.describe(
      "The kubelet's root directory, if it is not /var/lib/kubelet and seatrial cannot ask the kubelet.",
    ),
    storageClasses: storage(z.string().regex(/^(?!0+\D)\d+(\.\d+)?[MGT]i?$/, 'Write a size such as 10Gi.'), {
      snapshotClass,
      clone,
    }).describe('Your StorageClasses to check. Each is a name, or a map with a `name` and what it promises.'),
    csiPlugins: storage(z.string().regex(/^(?!0+\D)\d+(\.\d+)? ?[MGT]i?B?$/, 'Write a size such as 10GiB.'), {
      parameters: textsOf(parameters),
      secrets: textsOf(secrets),
    }).describe('Your Nomad CSI plugins to check. Each is a name, or a map with a `name` and what it promises.'),
    podDefaults: z
      .strictObject({
        labels: z.record(labelKey, labelValue).describe('Added to the labels of every pod.'),
        annotations: z.record(labelKey, scalar).describe('Added to the annotations of every pod.'),
        resources: z
          .strictObject({ requests: quantities, limits: quantities })
          .partial()
          .describe("The `requests` and `limits` of every container, in place of seatrial's own."),
      })
      .partial()
      .describe('What your policies ask of the pods that seatrial makes.'),
    nodeIdentities: list(z.strictObject({ user: text, groups: list(text).default([]) })).describe(
      "Credentials that every node holds besides its kubelet's. Each has a `user` and its `groups`.",
    ),
    cloudController: z
      .strictObject({
        ...cloudSourceSchema.shape,
        chart: text.optional().describe('The path of a Helm chart: a folder or an archive.'),
        values: list(text).default([]).describe("Paths of the chart's values files."),
        manifests: list(text).default([]).describe('Files or folders of manifests, in place of a chart.'),
        namespace: namespace
          .optional()
          .describe('The namespace of the release, and of objects that name none. Default: kube-system.'),
      })
      .describe("Your cloud controller's chart or manifests, whose RBAC and pod are checked."),
    installedCloudController: installedCloudSchema
      .extend({
        annotations: z.record(labelKey, scalar).optional().describe("The annotations of that load balancer's Service."),
      })
      .describe('What to try with the cloud controller that runs in the cluster, and what its provider needs.'),
    ...shared,
  })
  .partial();
export type Settings = z.infer<typeof settingsSchema>;

export const entrySchema = z.strictObject({
  name: z
    .string()
    .regex(
      FOLDER_NAME,
      'A name is also a folder of the results. Use up to 100 of A-Z a-z 0-9 . _ - + @, and start with a letter or a digit.',
    )
    .describe(
      'Selects the target on the command line, and names its results and baseline section. Use A-Z a-z 0-9 . _ - + @.',
    ),
  ...settingsSchema.shape,
});
export type Entry = z.infer<typeof entrySchema>;

export const configurationSchema = z
  .strictObject({
    $schema: text.describe('For editors. seatrial ignores it.'),
    targets: z
      .array(entrySchema)
      .min(1, 'The list is empty. Add a target, or remove the key.')
      .describe('The clusters to check. With no target named, `run` takes them all.'),
    suites: list(text).describe('Folders of your own checks.'),
    ...shared,
  })
  .partial();
