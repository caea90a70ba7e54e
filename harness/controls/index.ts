import { controls as access } from './access.ts';
import type { Control } from './control.ts';
import { controls as nodeAuth } from './node-auth.ts';
import { controls as nomad } from './nomad.ts';

export const allControls: Control[] = [...access, ...nodeAuth, ...nomad];
