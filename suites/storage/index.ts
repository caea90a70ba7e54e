import type { Suite } from '../../harness/sdk/index.ts';
import { multiReader, multiWriter, rawBlock, readOnly, singleWriter, twoPods } from './access.check.ts';
import { clones, restores, snapshotController } from './copies.check.ts';
import { offline, online } from './expansion.check.ts';
import { defectFaults } from './faults/defects.ts';
import { sixBrokenDrivers } from './faults/drivers.ts';
import { pluginWithoutUsernsMode } from './faults/user-remapping.ts';
import { isDeleted, isEphemeral, isMounted, isRetained, keepsData } from './life-cycle.check.ts';
import { fsGroupAlways, fsGroupOnRootMismatch, mountOptions, subPath } from './mount.check.ts';
import { bindsLate, moves, servesEveryNode } from './nodes.check.ts';
import { agentRestart, driverRestart } from './restart.check.ts';

export const storage: Suite = {
  checks: [
    isMounted,
    keepsData,
    isDeleted,
    isRetained,
    servesEveryNode,
    bindsLate,
    moves,
    twoPods,
    multiWriter,
    singleWriter,
    multiReader,
    rawBlock,
    readOnly,
    subPath,
    isEphemeral,
    mountOptions,
    fsGroupAlways,
    fsGroupOnRootMismatch,
    offline,
    online,
    snapshotController,
    restores,
    clones,
    agentRestart,
    driverRestart,
  ],
  faults: [...defectFaults, pluginWithoutUsernsMode, sixBrokenDrivers],
};
