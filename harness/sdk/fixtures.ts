import type { Expect } from '@playwright/test';
import type { Acl } from '../../suites/acl/operation.ts';
import type { Bootstrap } from '../../suites/node-auth/fixtures/bootstrap-types.ts';
import type { Grants } from '../../suites/node-auth/fixtures/grants-types.ts';
import type { HostVolumes, Jobs } from './jobs.ts';
import type { Kubelets } from '../../suites/node-auth/fixtures/kubelets-types.ts';
import type { NodeAccess } from '../../suites/node-auth/fixtures/node-access-types.ts';
import type { Cloud } from '../../suites/cloud/fixtures/setup.ts';
import type { Nodes } from './nodes.ts';
import type { Attachments, Volumes } from './volumes.ts';
import type { Workloads } from './workloads.ts';

/** What a platform provides. Using one that it lacks is an error: declare the platform in `needs`. */
export interface PlatformFixtures {
  volumes: Volumes;
  workloads: Workloads;
  nodes: Nodes;

  // Kubernetes
  attachments: Attachments;
  cloud: Cloud;
  kubelets: Kubelets;
  nodeAccess: NodeAccess;
  grants: Grants;
  bootstrap: Bootstrap;

  // Nomad
  jobs: Jobs;
  hostVolumes: HostVolumes;
  acl: Acl;
}

/** The versions that the cluster reported before and after. */
export interface Upgrade {
  from: string;
  to: string;
}

/** What a check is handed. All that it makes through these is removed when it ends. */
export interface Fixtures extends PlatformFixtures {
  expect: Expect;
  /** Adds a remark to the result. Advice never changes an outcome. */
  advise: (text: string) => void;
  /** Runs a scene once for all the checks of an area that ask for it. Its evidence is theirs. */
  once: <T>(scene: (fixtures: Fixtures) => Promise<T>) => Promise<T>;
  selected: (id: string) => boolean;
  /** The user's StorageClasses or CSI plugins that the target names. Needs `own-storage`. */
  ownStorage: string[];
  /** Upgrades the cluster in place, once however many checks ask. Needs `upgrade`. */
  upgrade: () => Promise<Upgrade>;
}
