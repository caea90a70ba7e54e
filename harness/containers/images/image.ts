/** An image that is in the engine. */
export interface Image {
  /** The name to run it by. Never tagged `latest`, which Nomad would pull. */
  reference: string;
  id: string;
  /** `official`: its makers' own, pulled or found in the engine. `assembled`: made by seatrial. `own`: the user's. */
  origin: 'official' | 'assembled' | 'own';
  /** Its makers' name for it, where it was pulled from the user's registry under another. */
  mirrorOf?: string;
}

/** The programs that run inside a cluster. Each image has its program as the entry point. */
export type ProgramName =
  | 'probe'
  | 'witness'
  | 'cloud-controller'
  | 'load-balancer'
  | 'csi-attacher'
  | 'csi-provisioner'
  | 'csi-resizer'
  | 'csi-snapshotter'
  | 'snapshot-controller'
  | 'csi-hostpath'
  | 'csi-registrar';

/** An image can be neither pulled nor assembled on this machine. The message says why. */
export class ImageUnavailable extends Error {
  override readonly name = 'ImageUnavailable';
}
