import type { X509Certificate } from 'node:crypto';
import { Blocked, check, failOn, Failure, NoVerdict, skip, unsupported } from '../../../harness/sdk/index.ts';
import type { Fixtures } from '../../../harness/sdk/index.ts';
import { apiServerReachesKubelets, whyNotRelayed } from '../../node-auth/kubelet-api.check.ts';
import { apiCertificate, isOfTheControlPlane } from './api-certificate.ts';
import { eachApiServer } from './control-planes.check.ts';
import { holdVolume } from './held-volume.ts';
import { noteIdentity } from './identity.ts';
import { NODE_WORKS } from './prerequisites.ts';
import { rebootedNode } from './reboot.check.ts';
import { nomadKeyRotation, noteKubernetesKey } from './signing-key.ts';

const EVENT = 'the rotation';
const CERTIFICATES = 'nodes/certificates-are-renewed';
const SIGNING_KEY = 'nodes/token-signing-key-is-rotated';

/** Each part has ended or is under way. One that throws is the trouble only of the checks that await it. */
interface Rotation {
  /** The certificate that the API served before. */
  before: X509Certificate | undefined;
  certificates: Promise<void>;
  key: Promise<string>;
  /** The node is still who it was, and its volume is kept and can still be released. */
  carriesOn: () => Promise<string>;
}

async function rotatedUnderAVolume(fixtures: Fixtures): Promise<Rotation> {
  const { nodes, volumes, cluster, selected } = fixtures;
  const isNomad = cluster.platform === 'nomad';
  if (!isNomad) nodes.requireHook('rotateCertificates');
  const [held, sameIdentity, before, rotateKey] = await Promise.all([
    holdVolume(fixtures),
    noteIdentity(fixtures, nodes.first),
    apiCertificate(fixtures),
    isNomad ? nomadKeyRotation(fixtures) : noteKubernetesKey(fixtures),
  ]);

  async function renew(): Promise<void> {
    if (isNomad && (!before || !selected(CERTIFICATES))) unsupported('Nomad serves its API without TLS.');
    await nodes.rotateCertificates();
  }
  const certificates = renew();
  const key = (isNomad ? Promise.allSettled([certificates]) : certificates).then(() =>
    selected(SIGNING_KEY) || !isNomad ? rotateKey() : '',
  );
  await Promise.allSettled([certificates, key]);

  async function carryOn(): Promise<string> {
    const [who] = await Promise.all([sameIdentity(EVENT), held.requireKeptByItsWorkload(EVENT)]);
    await volumes.released(held.volume);
    return `${nodes.first} is still ${who}. Its workload kept its volume, which was then released.`;
  }
  let carried: Promise<string> | undefined;
  return { before, certificates, key, carriesOn: () => (carried ??= carryOn()) };
}

const both = {
  needs: ['witness' as const],
  dependsOn: [...NODE_WORKS, apiServerReachesKubelets.id, eachApiServer.id, rebootedNode.id],
  disruptive: true,
  disruption: 'rotation',
};

export const certificatesAreRenewed = check(
  {
    id: CERTIFICATES,
    title: "After the control plane's certificates are renewed, nodes and volumes carry on",
    why: 'They expire after a year. The first renewal that anybody tries is then in production, on the day of the outage.',
    fix: 'Renew each certificate from the same authority, with the same subject and names.',
    reference: 'https://github.com/kubernetes/kubeadm/issues/2015',
    ...both,
  },
  async (fixtures) => {
    const rotation = await fixtures.once(rotatedUnderAVolume);

    await rotation.certificates;
    if (fixtures.cluster.platform === 'kubernetes') {
      const { kubelets } = fixtures;
      const answers = await Promise.all(kubelets.nodes.map((node) => kubelets.askThroughApiServer(node, 'logs')));
      failOn(answers.flatMap(whyNotRelayed).slice(0, 1));
    }
    // With its token refused, the attacher could release no volume.
    await rotation.key.catch((error: unknown) => {
      if (error instanceof Failure && fixtures.selected(SIGNING_KEY)) throw new Blocked([SIGNING_KEY]);
      if (!(error instanceof NoVerdict)) throw error;
    });
    const carriedOn = await rotation.carriesOn();
    // Read last: k3s 1.22 serves its new certificate for a few seconds, and then takes the old one from its datastore.
    const after = await apiCertificate(fixtures);
    const { before } = rotation;
    if (!before || !after || !isOfTheControlPlane(after)) {
      skip("A proxy terminates TLS, so the control plane's own certificate cannot be seen.");
    }
    if (after.fingerprint256 === before.fingerprint256)
      skip('The API still serves the certificate that it had before.');
    return `The API serves a new certificate, valid until ${after.validTo}. ${carriedOn}`;
  },
);

export const signingKeyIsRotated = check(
  {
    id: SIGNING_KEY,
    title: 'After the key that signs tokens is rotated, running workloads and drivers carry on',
    why: 'Every controller and driver holds a token of the old key. Refused, they all stop at once, and look healthy.',
    fix: 'Trust both keys until every token of the old one has been replaced.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/91070',
    ...both,
  },
  async ({ once }) => {
    const rotation = await once(rotatedUnderAVolume);

    return `${await rotation.key} ${await rotation.carriesOn()}`;
  },
);
