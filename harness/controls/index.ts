import { controls as access } from './access.ts';
import type { Control } from './control.ts';
import { controls as nodeAuth } from './node-auth.ts';
import { controls as nomad } from './nomad.ts';
import { controls as policies } from './policies.ts';
import { controls as storage } from './storage.ts';

export const allControls: Control[] = [...access, ...policies, ...storage, ...nodeAuth, ...nomad];
