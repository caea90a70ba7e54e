import pLimit from 'p-limit';
import type { Cloud, CloudController, CloudSetup } from '../../checks/cloud.ts';
import { uniqueName, type Scope } from '../../checks/scope.ts';
import type { KubernetesSite } from '../site.ts';
import { renderChart } from './chart.ts';
import { controllerOf } from './controller.ts';
import { Installation } from './installation.ts';
import { viewOf } from './view.ts';

/** With per-controller credentials the library acts as these, in kube-system, and creates those that are missing. */
const ACCOUNTS = ['cloud-controller-manager', 'node-controller', 'service-controller', 'route-controller'];

/** Installations that share those accounts take turns, or one's grant would hide the other's gap. */
const inTurn = pLimit(1);

async function removeNewAccountsAfterwards(installation: Installation): Promise<void> {
  const { api } = installation.site;
  const namespace = 'kube-system';
  const { items } = await api.core.listNamespacedServiceAccount({ namespace });
  for (const name of ACCOUNTS.filter((account) => !items.some(({ metadata }) => metadata?.name === account))) {
    installation.defer(() => api.remove({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }));
  }
}

export function cloud(site: KubernetesSite, scope: Scope): Cloud {
  return {
    async install<T>(setup: CloudSetup, use: (controller: CloudController) => Promise<T>): Promise<T> {
      const { helm, cloudChart } = site.deployment;
      if (helm === undefined) throw new Error('The cloud checks render a chart: put helm, or micromamba, on PATH.');
      const name = uniqueName('seatrial-cloud');
      const perController = setup.credentials === 'controller';
      const [view, manifests] = await Promise.all([
        viewOf(site.api),
        renderChart(helm, {
          chart: cloudChart.path,
          name,
          namespace: setup.namespace === 'another' ? name : setup.namespace,
          values: { ...cloudChart.values, useServiceAccountCredentials: perController },
        }),
      ]);
      const run = async (): Promise<T> => {
        const installation = new Installation(site, scope, view, name, manifests);
        try {
          if (perController) await removeNewAccountsAfterwards(installation);
          await installation.start();
          return await use(controllerOf(installation));
        } finally {
          await installation.stop();
        }
      };
      return perController ? inTurn(run) : run();
    },
  };
}
