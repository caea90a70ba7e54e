import type { Check } from '../../harness/sdk/index.ts';
import { capabilities } from './capabilities.check.ts';
import { outsiders } from './outsiders.check.ts';

export const checks: Check[] = [...capabilities, ...outsiders];
