import type * as k8s from '@kubernetes/client-node';

/** A type of the Kubernetes client as the API sends it: times are text. */
type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

/** The kinds whose fields have types. */
interface Kinds {
  CertificateSigningRequest: k8s.V1CertificateSigningRequest;
  ClusterRole: k8s.V1ClusterRole;
  ClusterRoleBinding: k8s.V1ClusterRoleBinding;
  ConfigMap: k8s.V1ConfigMap;
  CSIDriver: k8s.V1CSIDriver;
  CSINode: k8s.V1CSINode;
  DaemonSet: k8s.V1DaemonSet;
  Deployment: k8s.V1Deployment;
  Event: k8s.CoreV1Event;
  Job: k8s.V1Job;
  Lease: k8s.V1Lease;
  Namespace: k8s.V1Namespace;
  Node: k8s.V1Node;
  PersistentVolume: k8s.V1PersistentVolume;
  PersistentVolumeClaim: k8s.V1PersistentVolumeClaim;
  Pod: k8s.V1Pod;
  ReplicaSet: k8s.V1ReplicaSet;
  ResourceQuota: k8s.V1ResourceQuota;
  Role: k8s.V1Role;
  RoleBinding: k8s.V1RoleBinding;
  Secret: k8s.V1Secret;
  Service: k8s.V1Service;
  ServiceAccount: k8s.V1ServiceAccount;
  StatefulSet: k8s.V1StatefulSet;
  StorageClass: k8s.V1StorageClass;
  VolumeAttachment: k8s.V1VolumeAttachment;
}

/** An object of that kind, as JSON. The fields of a kind that has no type here are `unknown`. */
export type ObjectOf<Kind extends string> = Kind extends keyof Kinds
  ? Json<Kinds[Kind]>
  : Json<k8s.KubernetesObject> & Record<string, unknown>;

/** An object as you would write it in a manifest. */
export interface Manifest {
  apiVersion?: string;
  kind?: string;
  metadata?: Pick<k8s.V1ObjectMeta, 'name' | 'namespace' | 'labels' | 'annotations' | 'ownerReferences'>;
}

export interface Selector<Kind extends string = string> {
  apiVersion: string;
  kind: Kind;
  /** Default: all namespaces. */
  namespace?: string | undefined;
  /** A label selector, such as `app=web`. */
  labels?: string | undefined;
  /** A field selector, such as `spec.nodeName=worker-1`. */
  fields?: string | undefined;
}

export interface Reference<Kind extends string = string> extends Pick<Selector<Kind>, 'apiVersion' | 'kind'> {
  name: string;
  /** Default for a check: `kube.namespace`. */
  namespace?: string | undefined;
}

export function referenceTo(object: Manifest | Reference): Reference {
  const { apiVersion, kind } = object;
  const { name, namespace } = ('name' in object ? object : object.metadata) ?? {};
  // The path of an object without a name is that of all of its kind.
  if (apiVersion && kind && name) return { apiVersion, kind, name, namespace };
  throw new Error(
    `An object needs an apiVersion, a kind and a metadata.name, and has ${apiVersion}, ${kind} and ${name}.`,
  );
}

export function titleOf({ kind, metadata: { namespace, name } = {} }: Manifest): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export type Query = Record<string, string | number | undefined>;

/** A path of the API. Segments and parameters that are undefined are left out. */
export function pathOf(apiVersion: string, segments: (string | undefined)[] = [], query: Query = {}): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const path = [root, ...segments.filter((one) => one !== undefined).map(encodeURIComponent)].join('/');
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
  return search.size > 0 ? `${path}?${search.toString()}` : path;
}
