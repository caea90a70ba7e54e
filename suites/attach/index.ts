import type { Check } from '../../harness/sdk/index.ts';
import { attachmentIsCreated, controllerCreatesIt, driverRegisters, noNeedlessAttachment } from './attachment.check.ts';
import { agentRestart, deadNode, driverRestart } from './disruption.check.ts';
import { callsInOrder, dataLands, dataSurvives, nothingIsLeft, rawBlock, readOnly } from './life-cycle.check.ts';
import { checks as nomad } from './nomad.check.ts';
import { ownStorageAttaches, ownStorageKeepsData } from './own-storage.check.ts';
import { moves, multiWriter, nodeLimit, secondNode, secondWriter } from './sharing.check.ts';

export const checks: Check[] = [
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
  ...nomad,
  driverRestart,
  agentRestart,
  // Last, since a node that was dead takes a while to be itself again.
  deadNode,
];
