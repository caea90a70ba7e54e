// All that a suite may import from the harness. Loading it must not load a platform's client: `list` loads every suite.

// Checks and their outcomes
export { check, table, type Check, type CheckInfo, type KnownBug, type Need } from './check.ts';
export type { Finding } from './finding.ts';
export { Blocked, fail, failOn, Failure, NoVerdict, skip, unsupported } from './verdict.ts';
export type { FixtureDefinitions, Fixtures, Upgrade } from './fixtures.ts';
export { withoutGeneratedNames, type Diagnosis, type WaitOptions } from './scope.ts';
export { notYet, type NotYet, type Pending } from '../process/waiting.ts';
export type { Capabilities, CommandResult } from './connection.ts';
export type { Feature, Nodes } from './nodes.ts';

// Volumes and workloads
export { entryOf, errorOf, ownerAndMode, succeeded, writeError } from './probe.ts';
export type { Entry, Listing, ProgramViews, Report, Seed, Step, StepResult } from './probe.ts';
export { ATTACH_DETACH_CONTROLLER, driverProfiles } from './volumes.ts';
export type {
  Access,
  Declaration,
  DriverCall,
  DriverProfile,
  Expansion,
  Offer,
  OwnVolume,
  Snapshot,
  Volume,
  VolumeRequest,
  Volumes,
} from './volumes.ts';
export { WORKLOAD_WAS_STOPPED } from './workloads.ts';
export type { Mount, Workload, WorkloadRequest, Workloads } from './workloads.ts';

// Kubernetes: objects and pods
export type { Kube, Watch } from '../platforms/kubernetes/kube.ts';
export type { Manifest, ObjectOf, Reference, Selector } from '../platforms/kubernetes/objects.ts';
export { ApiError, statusOf } from '../platforms/kubernetes/client/errors.ts';
export { idlePodSpec } from '../platforms/kubernetes/idle-pod.ts';
export { isLeaving, isVirtual } from '../platforms/kubernetes/node-kinds.ts';
export { matchesTerms, meetsRequirement, tolerates } from '../platforms/kubernetes/node-selection.ts';
export { RESTRICTED } from '../platforms/kubernetes/pod-security.ts';
export { isPolicyRefusal, policyAdvice, RESOURCES, RUN_LABEL } from '../platforms/kubernetes/pod-defaults.ts';
export { documentsIn, documentsInFiles } from '../config/manifests.ts';

// Kubernetes: identities, permissions and refusals
export { answerIn, isServed, recognitionText } from '../platforms/kubernetes/access/answer.ts';
export type { Answer, Recognition, Reply } from '../platforms/kubernetes/access/answer.ts';
export type { Call, Decision } from '../platforms/kubernetes/access/raw-client.ts';
export type { KeyPair } from '../platforms/kubernetes/client/transport.ts';
export {
  allows,
  covers,
  isSubject,
  permissionText,
  permissionTo,
  resolveRbac,
} from '../platforms/kubernetes/access/bindings.ts';
export type { Identity, Permission, RoleBinding, Rule, Subject } from '../platforms/kubernetes/access/bindings.ts';
export { accountIdentity, accountIn } from '../platforms/kubernetes/access/service-account.ts';
export { SIGNING_REQUESTS, signingRequest } from '../platforms/kubernetes/access/signing-request.ts';
export type { Applicant, SigningRequest } from '../platforms/kubernetes/access/signing-request.ts';
export {
  isOurOwn,
  wasServed,
  withoutCertificateWaits,
  type AuditEntry,
} from '../platforms/kubernetes/access/audit-entry.ts';
export { refusalIn, requestIn } from '../platforms/kubernetes/access/forbidden.ts';
export { leastRule, type Request as RefusedRequest } from '../platforms/kubernetes/access/least-rule.ts';
export { readRbac } from '../platforms/kubernetes/access/read-rbac.ts';
export { refusalFindings, type Rbac } from '../platforms/kubernetes/access/near-miss.ts';
export type { Refusal } from '../platforms/kubernetes/access/refusals.ts';
export { isLasting, refusalFinding, requestText, standingRefusals } from '../platforms/kubernetes/access/refusals.ts';

// Nomad
export type { Nomad, NomadIdentity, NomadObject } from '../platforms/nomad/nomad.ts';
export type { Owner } from '../platforms/nomad/host-volumes.ts';
export type { IdentifiedTask } from '../platforms/nomad/jobs.ts';
export { describeAnswer, isDenial, isProxyRefusal } from '../platforms/nomad/request.ts';
export type { Answer as NomadAnswer, Request as NomadRequest } from '../platforms/nomad/request.ts';

// Add-ons and their workloads
export { isAmong, type AddOn, type WorkloadName } from './add-ons.ts';
export { isHostLimit } from '../platforms/host-limits.ts';
export type { PodsState } from '../platforms/kubernetes/add-ons/health.ts';
export { surveyWorkloads, type Survey } from '../platforms/kubernetes/add-ons/survey.ts';
export { judgeJobs, readJobs } from '../platforms/nomad/add-on-jobs.ts';
export { cannotStart, describeWorkload, isDecided, titleOfWorkload } from '../platforms/workload-state.ts';
export type { WorkloadState } from '../platforms/workload-state.ts';

// What seatrial deploys
export { driverFor, driverName, GOGC, imageOf, plainDriver, stateDirectory } from './deployment.ts';
export type { Deployment, Driver } from './deployment.ts';
export { cloudLoops, type CloudLoop, type CloudNeed, type CloudSource, type InstalledCloud } from './cloud-source.ts';

// Suites, faults and controls
export type { Suite } from './suite.ts';
export type { Change, Exception, Fault } from './fault.ts';
export type { Control, ControlRun, Route } from './control.ts';
export { fixturePath } from '../process/fixture-path.ts';
export { changeDrivers, withAgentFile, withDefects, withFlags } from './changes.ts';
