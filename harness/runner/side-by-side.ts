import { areaOf } from '../checks/check.ts';
import { assignedChecks, register } from './registration.ts';

// A worker costs seconds of CPU and a concurrent step nothing, so an area is one test and each check a step of it.
const checks = assignedChecks.filter((check) => !check.disruptive);
for (const area of new Set(checks.map(({ id }) => areaOf(id)))) {
  register(
    area,
    checks.filter(({ id }) => areaOf(id) === area),
  );
}
