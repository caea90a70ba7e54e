/** A capability of a `namespace` rule, or `rule:value` for the other rules. */
export type Capability =
  | 'list-jobs'
  | 'read-job'
  | 'submit-job'
  | `csi-${'list' | 'read' | 'write' | 'mount'}-volume`
  | 'csi-register-plugin'
  | `host-volume-${'create' | 'register' | 'read' | 'delete'}`
  | `plugin:${'list' | 'read'}`
  | `host_volume:mount-${'readonly' | 'readwrite'}`;

export type Operation =
  | 'list plugins'
  | 'read a plugin'
  | 'run a plugin'
  | 'list volumes'
  | 'list the volumes of every namespace'
  | `${'read' | 'create' | 'register' | 'deregister' | 'delete' | 'detach' | 'mount'} a volume`
  /** The request names the caller's namespace, and its body names the volume's. */
  | `${'create' | 'register'} a volume by way of its own namespace`
  | 'mount a host volume'
  | 'mount a host volume read-only'
  | 'list dynamic host volumes'
  | `${'read' | 'create' | 'register' | 'delete'} a dynamic host volume`;

export interface Token {
  capabilities: Capability[];
  /** They are granted in another namespace than the one that the operation is about. */
  elsewhere?: boolean;
}
export type Caller = Token | 'anonymous';

export interface AclAttempt {
  caller: Caller;
  operation: Operation;
  /** Whether the operation took effect, or its answer showed the object. */
  allowed: boolean;
  /** It counts as allowed because Nomad accepted the caller's rights, and then failed for another reason. */
  failedLater: boolean;
  /** The request, and the status of its answer. */
  exchange: string;
  /** False when the servers say that ACLs are off. */
  enforced: boolean;
  /** The rules of the caller's policy, where it has one. */
  rules?: string;
}

/** Nomad only. */
export interface Acl {
  /** Makes what the operation is about, and a token for the caller, and tries it. */
  attempt(caller: Caller, operation: Operation): Promise<AclAttempt>;
}
