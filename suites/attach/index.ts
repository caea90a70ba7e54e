import type { Check } from '../../harness/checks/index.ts';
import { attachmentIsCreated, controllerCreatesIt, driverRegisters, noNeedlessAttachment } from './attachment.ts';
import { agentRestart, deadNode, driverRestart } from './disruption.ts';
import { callsInOrder, dataLands, dataSurvives, nothingIsLeft, rawBlock, readOnly } from './life-cycle.ts';
import { checks as nomad } from './nomad.ts';
import { ownStorageAttaches, ownStorageKeepsData } from './own-storage.ts';
import { moves, multiWriter, nodeLimit, secondNode, secondWriter } from './sharing.ts';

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
