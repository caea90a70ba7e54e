import { assignedChecks, register } from './registration.ts';

for (const check of assignedChecks.filter(({ disruptive }) => disruptive)) register(check.id, [check]);
