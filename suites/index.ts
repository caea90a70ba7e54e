import type { Check, Control, Fault, FixtureDefinitions, Fixtures, Suite } from '../harness/sdk/index.ts';
import { acl } from './acl/index.ts';
import { addOns } from './addons/index.ts';
import { attach } from './attach/index.ts';
import { cloud } from './cloud/index.ts';
import { nodeAuth } from './node-auth/index.ts';
import { nodes } from './nodes/index.ts';
import { ownership } from './ownership/index.ts';
import { withExternalExceptions } from './shared-controls/external.ts';
import { accessControls } from './shared-controls/kubernetes-access.ts';
import { nomadControls } from './shared-controls/nomad.ts';
import { policyControls } from './shared-controls/pod-policies.ts';
import { storage } from './storage/index.ts';
import { upgrade } from './upgrade/index.ts';

// Disruptive checks run in this order: restarts, then the death of a node, and then the other disruptions of nodes.
const suites: Suite[] = [storage, attach, ownership, nodeAuth, nodes, cloud, addOns, acl, upgrade];

export const allChecks: Check[] = suites.flatMap(({ checks }) => checks);

export function fixturesOn(platform: Fixtures['cluster']['platform']): FixtureDefinitions {
  return Object.assign({}, ...suites.map(({ fixtures }) => fixtures?.[platform]));
}

export const allFaults: Fault[] = suites.flatMap(({ faults }) => faults);

/** Those that are about no one area come first and last. */
export const allControls: Control[] = [
  ...accessControls,
  ...policyControls,
  ...suites.flatMap(({ controls = [] }) => controls),
  ...nomadControls,
].map(withExternalExceptions);
