/** A failure of stock releases that no setting mends, and for which upstream has no report. */
export interface StockFailure {
  distribution: string;
  /** A semver range. It has no end until a release is known to pass. */
  versions: string;
  check: string;
  finding: string;
  /** Goes on from the distribution's name. */
  does: string;
  /** The releases that were seen to fail, and where upstream's source shows why. */
  evidence: string;
}

export const stockFailures: StockFailure[] = [
  {
    distribution: 'nomad',
    versions: '>=1.3.0',
    check: 'acl/wildcard-listing-hides-other-namespaces',
    finding: "allowed: another namespace's token may list the volumes of every namespace",
    does: 'does not filter this listing by namespace',
    evidence: 'Seen from 1.3.14 to 2.0.5. See CSIVolume.List in nomad/csi_endpoint.go, unchanged in 2.0.6.',
  },
  {
    distribution: 'nomad',
    versions: '>=1.3.0',
    check: 'attach/volume-in-use-cannot-be-deleted',
    finding: 'in use: delete reaches the plugin',
    does: 'calls the plugin before it looks at the claims',
    evidence: 'Seen from 1.3.14 to 2.0.5. See CSIVolume.Delete in nomad/csi_endpoint.go.',
  },
];
