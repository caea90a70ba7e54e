import { ADD_ONS_WORK } from '../addons/prerequisites.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';

export const MOUNTS = 'storage/volume-is-provisioned-and-mounted';
export const KEEPS_DATA = 'storage/volume-keeps-its-data';

/** Without MOUNTS and KEEPS_DATA, which block only the class that fails them. */
export const CLUSTER_WORKS = [...VOLUMES_WORK, ...ADD_ONS_WORK];
