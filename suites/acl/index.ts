import type { Check } from '../../harness/checks/index.ts';
import { capabilities } from './capabilities.ts';
import { outsiders } from './outsiders.ts';

export const checks: Check[] = [...capabilities, ...outsiders];
