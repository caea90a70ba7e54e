import { cloudSourceSchema } from '../../checks/cloud-source.ts';
import { credentialsText, NotShipped } from '../../checks/cloud.ts';
import type { Cloud, CloudController, CloudSetup, Credentials } from '../../checks/cloud.ts';
import { uniqueName, type Scope } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { isGranted, requirementsText } from '../../diagnosis/cloud-needs.ts';
import type { KubernetesSite } from '../site.ts';
import { accessOf } from './access.ts';
import { manifestsOf } from './chart.ts';
import { controllerOf } from './controller.ts';
import { Installation } from './installation.ts';
import { shipmentIn, type Shipment } from './shipment.ts';
import { viewOf } from './view.ts';

/** Our own chart is made for every setup. */
async function ours({ deployment, connection }: KubernetesSite, setup: CloudSetup, release: string): Promise<Shipment> {
  const { helm, cloudChart } = deployment;
  const namespace = setup.namespace === 'another' ? release : setup.namespace;
  const source = cloudSourceSchema.parse({ chart: cloudChart.path, release, namespace });
  const values = { ...cloudChart.values, useServiceAccountCredentials: setup.credentials === 'controller' };
  return shipmentIn(await manifestsOf(source, { helm, version: connection.version, values }), source);
}

async function whatItWouldNeed(site: KubernetesSite, shipment: Shipment, credentials: Credentials): Promise<string> {
  const { requirements, bindings } = await accessOf(site, shipment, credentials);
  const lacking = requirements.filter((requirement) => !isGranted(requirement, bindings));
  const verdict = lacking.length > 0 ? `it would need that ${requirementsText(lacking)}` : 'it would lack nothing';
  return `By its rules, with ${credentialsText[credentials]} ${verdict}.${undeclared(shipment, credentials)}`;
}

function undeclared({ clientName }: Shipment, credentials: Credentials): string {
  if (credentials === 'shared' || clientName !== undefined) return '';
  return " A client of the provider's own would be one more account: declare it as cloudController.clientName and .needs.";
}

/** A user's is judged only as it is shipped. */
async function requireShipped(site: KubernetesSite, shipment: Shipment, setup: CloudSetup): Promise<void> {
  const { modes, root, unjudgeable } = shipment;
  if (unjudgeable !== undefined) skip(unjudgeable);
  if (!modes.includes(setup.credentials)) {
    const reason =
      setup.credentials === shipment.credentials
        ? 'cloudController.modes leaves this mode out.'
        : `It ships with ${credentialsText[shipment.credentials]}. List both in cloudController.modes to judge both.`;
    throw new NotShipped(reason, await whatItWouldNeed(site, shipment, setup.credentials));
  }
  if (setup.namespace === 'another' && root.namespace === 'kube-system') {
    skip('It is installed in kube-system. Give it another namespace to judge it there.');
  }
}

function remarksOn(shipment: Shipment, credentials: Credentials): string[] {
  const forced = `It ships with ${credentialsText[shipment.credentials]}: only the flag was changed.`;
  return [
    ...shipment.assumptions,
    credentials === shipment.credentials ? '' : forced,
    undeclared(shipment, credentials).trim(),
  ].filter(Boolean);
}

const shipments = new WeakMap<KubernetesSite, Promise<Shipment>>();

function theirs(site: KubernetesSite): Promise<Shipment> | undefined {
  const { helm, cloudController: source } = site.deployment;
  if (!source) return undefined;
  const shipment =
    shipments.get(site) ??
    manifestsOf(source, { helm, version: site.connection.version }).then((all) => shipmentIn(all, source));
  shipments.set(site, shipment);
  return shipment;
}

export function cloud(site: KubernetesSite, scope: Scope): Cloud {
  return {
    async install<T>(setup: CloudSetup, use: (controller: CloudController) => Promise<T>): Promise<T> {
      const name = uniqueName('seatrial-cloud');
      const own = await theirs(site);
      if (own) await requireShipped(site, own, setup);
      const shipment = own ?? (await ours(site, setup, name));
      const [view, access] = await Promise.all([viewOf(site.api), accessOf(site, shipment, setup.credentials)]);
      const installation = new Installation({ site, scope, view, name, shipment, access });
      try {
        await installation.start();
        return await use({
          ...controllerOf(installation),
          standsInFor: own && `${own.workload.image} in ${own.workload.title}`,
          remarks: own ? remarksOn(own, setup.credentials) : [],
        });
      } finally {
        await installation.stop();
      }
    },
  };
}
