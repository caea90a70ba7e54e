import pLimit from 'p-limit';

/**
 * Nomad stops counting a node's volumes at one that a group mounts through `per_alloc`, so such a group must not be on the
 * first node while its volume limit is checked. Work that is given to this runs in turn.
 */
export const inTurnOnFirstNode = pLimit(1);
