/** What every check rests on that uses something which the target's add-ons or the distribution's own may serve. */
export const ADD_ONS_WORK = ['addons/own-workloads-start', 'addons/system-workloads-start'];
