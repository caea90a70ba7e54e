import type { KubernetesObject, V1SubjectAccessReviewSpec } from '@kubernetes/client-node';
import { cloudLoops } from '../../checks/cloud-source.ts';
import { isSubject, type Rule } from '../../diagnosis/bindings.ts';
import { accountActor, annotates, clientsOf, LOOPS } from '../../diagnosis/cloud-needs.ts';
import type { Actor, Requirement } from '../../diagnosis/cloud-needs.ts';
import type { Access } from './access.ts';
import type { Shipment } from './shipment.ts';

export const RBAC = 'rbac.authorization.k8s.io';

/** The library itself names these, so they cannot have an alias. */
const FIXED_NAMESPACES = ['kube-system', 'default'];

/** These change when the loops run and which routes are theirs, and no request that they make. */
const OUR_FLAGS = ['--node-monitor-period=1s', '--route-reconciliation-period=1s', '--cluster-cidr=0.0.0.0/0,::/0'];

/**
 * A shipment under other names. Each account, namespace and lease has an alias that nothing else in the cluster knows,
 * so it overwrites nothing, grants nothing to anyone else, and gains nothing from what was granted to its real names.
 */
export class StandIn {
  readonly root: Actor;
  readonly lease: Shipment['lease'];
  readonly #name: string;
  readonly #shipment: Shipment;
  readonly #access: Access;
  readonly #actors: Actor[];
  readonly #aliases = new Map<string, string>();
  readonly #namespaces: string[];

  constructor(name: string, shipment: Shipment, access: Access) {
    const { root, lease, needs } = shipment;
    this.#name = name;
    this.#shipment = shipment;
    this.#access = access;
    const clients = clientsOf(shipment, access.credentials).map((client) => accountActor(client));
    this.#actors = [root, ...clients.filter(({ user }) => user !== root.user)];
    const used = [root.namespace, lease?.namespace, ...needs.map(({ namespace }) => namespace)];
    this.#namespaces = [...new Set(used.flatMap((one) => (!one || FIXED_NAMESPACES.includes(one) ? [] : one)))];
    const names = [...this.#actors.map((actor) => actor.name), ...this.#namespaces, ...(lease ? [lease.name] : [])];
    for (const real of new Set(names)) this.#aliases.set(real, `${name}-as${this.#aliases.size}`);
    this.root = this.#actor(root);
    this.lease = lease && { name: this.#alias(lease.name), namespace: this.#namespace(lease.namespace) };
  }

  /** The API server's words, as they would be for the real names. */
  reveal(text: string): string {
    const reals = new Map([...this.#aliases].map(([real, alias]) => [alias, real]));
    return text
      .replaceAll(`"${this.root.user}"`, () => `"${this.#shipment.root.user}"`)
      .replaceAll(new RegExp(`${this.#name}-as\\d+`, 'g'), (alias) => reals.get(alias) ?? alias);
  }

  aliases(): Record<string, string> {
    return Object.fromEntries(this.#aliases);
  }

  namespaces(): KubernetesObject[] {
    return this.#namespaces.map((real) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: this.#alias(real) },
    }));
  }

  /** The accounts that would be there before it starts, and those that the library is left to create. */
  accounts(): { given: KubernetesObject[]; left: KubernetesObject[] } {
    const accounts = (given: boolean): KubernetesObject[] =>
      this.#actors
        .filter((actor, index) => (index === 0 || this.#access.present.includes(actor.name)) === given)
        .map((actor) => this.#actor(actor))
        .map(({ name, namespace }) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }));
    return { given: accounts(true), left: accounts(false) };
  }

  /** Each binding that reaches one of its identities, by any kind of subject, for that identity's alias alone. */
  grants(): KubernetesObject[] {
    return this.#access.bindings.flatMap(({ namespace, role, rules, subjects, shipsRole }, index) => {
      const holders = this.#actors.filter((actor) => subjects.some((subject) => isSubject(subject, actor)));
      const matters = namespace === undefined || [...FIXED_NAMESPACES, ...this.#namespaces].includes(namespace);
      if (holders.length === 0 || !matters) return [];
      const kind = namespace === undefined ? 'ClusterRole' : 'Role';
      const metadata = { name: `${this.#name}-grant${index}`, namespace: namespace && this.#namespace(namespace) };
      const binding = {
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, ...(shipsRole ? { kind, name: metadata.name } : role) },
        subjects: holders
          .map((actor) => this.#actor(actor))
          .map((alias) => ({ kind: 'ServiceAccount', name: alias.name, namespace: alias.namespace })),
      };
      const copy = { apiVersion: `${RBAC}/v1`, kind, metadata, rules: rules.map((rule) => this.#rule(rule)) };
      return shipsRole ? [copy, binding] : [binding];
    });
  }

  /** The question whether its alias meets this requirement. */
  review({ who, permission }: Requirement): V1SubjectAccessReviewSpec {
    const { user, groups } = this.#actor(who);
    const { apiGroup: group, namespace, name, ...rest } = permission;
    const isAliased = rest.resource === 'leases' || rest.resource === 'serviceaccounts';
    const where = {
      namespace: namespace && this.#namespace(namespace),
      name: name && isAliased ? this.#alias(name) : name,
    };
    return { user, groups, resourceAttributes: { ...rest, group, ...where } };
  }

  args(): string[] {
    const { flags, loops, listener, readsAuthorities } = this.#shipment;
    const off = cloudLoops.filter((loop) => !loops.includes(loop)).map((loop) => `-${LOOPS[loop].names[0]}`);
    return [
      '--cloud-provider=seatrial',
      `--use-service-account-credentials=${this.#access.credentials === 'controller'}`,
      `--controllers=${['*', ...off].join()}`,
      `--authentication-skip-lookup=${!readsAuthorities}`,
      listener === 'none' ? '--secure-port=0' : '--bind-address=127.0.0.1',
      ...(this.lease
        ? [
            `--leader-elect-resource-name=${this.lease.name}`,
            `--leader-elect-resource-namespace=${this.lease.namespace}`,
          ]
        : ['--leader-elect=false']),
      ...flags,
      ...OUR_FLAGS,
    ];
  }

  /** What fixtures/programs/cmd/cloud-controller needs to know beside its flags. */
  part(): object {
    const { clientName } = this.#shipment;
    const client = this.#alias(clientName ?? (annotates(this.#shipment) ? 'provider' : ''));
    return { accounts: this.aliases(), provider: { client, annotates: annotates(this.#shipment) } };
  }

  #alias(name: string): string {
    return this.#aliases.get(name) ?? name;
  }

  #namespace(name: string): string {
    return FIXED_NAMESPACES.includes(name) ? name : this.#alias(name);
  }

  #actor({ name, namespace }: Actor): Actor {
    return accountActor(this.#alias(name), this.#namespace(namespace));
  }

  #rule(rule: Rule): Rule {
    const names = rule.resourceNames?.flatMap((name) => [name, this.#alias(name)]);
    return { ...rule, resourceNames: names && [...new Set(names)] };
  }
}
