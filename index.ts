// What the package exports: the SDK, and the types of the fixtures that the built-in suites add to it.
export * from './harness/sdk/index.ts';
export type { AclAttempt } from './suites/acl/fixtures/acl.ts';
export type { Caller, Capability, Operation } from './suites/acl/operation.ts';
export type { Attachments } from './suites/attach/fixtures/attachments.ts';
export type { Cloud } from './suites/cloud/fixtures/cloud.ts';
export type { CloudController } from './suites/cloud/fixtures/controller.ts';
export type { CloudSetup } from './suites/cloud/fixtures/setup.ts';
export type { DangerousPermission, DangerousPermission as Harm } from './suites/node-auth/diagnosis/grants.ts';
export type { Kubelet } from './suites/node-auth/diagnosis/kubelet-requests.ts';
export type { KubeletAnswer } from './suites/node-auth/diagnosis/kubelet-answers.ts';
export type { NodeCertificate } from './suites/node-auth/fixtures/bootstrap.ts';
export type { Grants } from './suites/node-auth/fixtures/grants.ts';
export type { Kubelets } from './suites/node-auth/fixtures/kubelets.ts';
export type { Attempt, NodeStage, Protection } from './suites/node-auth/fixtures/node-access.ts';
export type { NodeAction } from './suites/node-auth/fixtures/node-actions.ts';
