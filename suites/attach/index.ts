import type { Suite } from '../../harness/sdk/index.ts';
import { attachmentIsCreated, controllerCreatesIt, driverRegisters, noNeedlessAttachment } from './attachment.check.ts';
import { slowDisk } from './controls.ts';
import { agentRestart, deadNode, driverRestart } from './disruption.check.ts';
import { identityFaults } from './faults/identity.ts';
import { storageFaults } from './faults/storage.ts';
import { Attachments } from './fixtures/attachments.ts';
import { callsInOrder, dataLands, dataSurvives, nothingIsLeft, rawBlock, readOnly } from './life-cycle.check.ts';
import { nomadInUseChecks } from './nomad-in-use.check.ts';
import { nomadAttachChecks } from './nomad.check.ts';
import { ownStorageAttaches, ownStorageKeepsData } from './own-storage.check.ts';
import { moves, multiWriter, nodeLimit, secondNode, secondWriter } from './sharing.check.ts';

declare module '../../harness/sdk/index.ts' {
  interface Fixtures {
    /** Needs `kubernetes`. */
    attachments: Attachments;
  }
}

const checks = [
  attachmentIsCreated,
  controllerCreatesIt,
  driverRegisters,
  dataSurvives,
  dataLands,
  callsInOrder,
  nothingIsLeft,
  readOnly,
  rawBlock,
  noNeedlessAttachment,
  moves,
  secondNode,
  secondWriter,
  multiWriter,
  nodeLimit,
  ownStorageAttaches,
  ownStorageKeepsData,
  ...nomadAttachChecks,
  ...nomadInUseChecks,
  driverRestart,
  agentRestart,
  // Last, since a node that was dead takes a while to recover.
  deadNode,
];

export const attach: Suite = {
  checks,
  fixtures: { kubernetes: { attachments: (fixtures) => new Attachments(fixtures) } },
  faults: [...identityFaults, ...storageFaults],
  controls: [slowDisk],
};
