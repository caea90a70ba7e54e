import type { Control } from './control.ts';

export const controls: Control[] = [];
