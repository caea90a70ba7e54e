import type { Fault } from './fault.ts';
import { faults as cloud } from './cloud.ts';
import { faults as ownership } from './ownership.ts';
import { faults as storage } from './storage.ts';

export const allFaults: Fault[] = [...storage, ...ownership, ...cloud];
