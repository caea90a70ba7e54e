import { VOLUMES_WORK } from '../../attach/prerequisites.ts';

/** What a node and its volumes must do undisturbed, before a disruption can be blamed. */
export const NODE_WORKS = [...VOLUMES_WORK, 'node-auth/kubelet-has-its-own-identity'];
export const VOLUMES_MOVE = [...VOLUMES_WORK, 'attach/volume-moves-to-another-node'];
