import { controls as access } from './shared-controls/kubernetes-access.ts';
import type { Control } from '../harness/sdk/control.ts';
import { controls as nodeAuth } from './node-auth/controls/index.ts';
import { controls as nomad } from './shared-controls/nomad.ts';
import { controls as policies } from './shared-controls/policies.ts';
import { controls as storage } from './attach/controls.ts';

export const allControls: Control[] = [...access, ...policies, ...storage, ...nodeAuth, ...nomad];
