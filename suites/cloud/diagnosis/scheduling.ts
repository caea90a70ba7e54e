import { tolerates, type CloudLoop, type Finding } from '../../../harness/sdk/index.ts';
import { placementOf, type LabelRequirement, type Placement } from '../spec/placement.ts';
import type { Workload } from '../spec/workload.ts';
import { alternativesOf, meets, selectionText, taintText } from './node-selection.ts';
import type { NodeFacts, Taint } from './node-selection.ts';

export const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';

const NEW_NODE = {
  uninitialized: { key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' },
  // A DaemonSet tolerates it by itself only with the effect NoExecute.
  notReady: { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' },
  noNetwork: { key: 'node.kubernetes.io/network-unavailable', effect: 'NoSchedule' },
} satisfies Record<string, Taint>;

const ROLE = /^node-role\.kubernetes\.io\/(control-plane|controlplane|master|etcd)$/;
/** Taints that tell of a node's state at this moment, or that a check has put there. */
const PASSING = /^node\.(cloudprovider\.)?kubernetes\.io\/|seatrial\.test\//;
const SET_BY_THE_CONTROLLER = /^(topology\.kubernetes\.io\/(zone|region)|node\.kubernetes\.io\/instance-type)$/;

export interface Controller {
  workload: Workload;
  loops: CloudLoop[];
  /** The user's word that the network plugin does not wait for it. */
  networkStartsFirst?: boolean | undefined;
}

export interface Scheduling {
  /** What certainly keeps the pod off a new cluster like this one. */
  findings: Finding[];
  advice: string[];
  /** The nodes that it selects, and whose lasting taints it tolerates. */
  nodes: string[];
  /** Why there is no such node, where that may be only this cluster's doing. */
  undecided?: string;
}

function untolerated(title: string, taint: Taint, effect: string, otherFix = ''): Finding {
  return {
    key: `untolerated: ${taint.key}`,
    summary: `${title} does not tolerate ${taintText(taint)}, ${effect}.`,
    fix: `Add the toleration { key: ${taint.key}, operator: Exists, effect: ${taint.effect} }.${otherFix}`,
  };
}

/** A pod that names its node passes the scheduler by, and the kubelet minds only NoExecute. */
function keepsOff(placement: Placement, taint: Taint): boolean {
  const isMinded = taint.effect === 'NoExecute' || (taint.effect === 'NoSchedule' && !placement.nodeName);
  return isMinded && !tolerates(placement, taint);
}

function onANewNode(
  { workload, loops, networkStartsFirst }: Controller,
  placement: Placement,
): Omit<Scheduling, 'nodes'> {
  const { title, kind } = workload;
  const { hostNetwork, dnsPolicy } = placement;
  const findings: Finding[] = [];
  const advice: string[] = [];
  if (loops.includes('route') && keepsOff(placement, NEW_NODE.noNetwork) && !(kind === 'DaemonSet' && hostNetwork)) {
    advice.push(
      `${title} does not tolerate ${taintText(NEW_NODE.noNetwork)}, which a node may have until it is routed.`,
    );
  }
  // Something else initializes the nodes then, as on Azure, and the controller can wait for that.
  if (!loops.includes('node')) return { findings, advice };

  if (keepsOff(placement, NEW_NODE.uninitialized)) {
    findings.push(untolerated(title, NEW_NODE.uninitialized, 'which every new node has until this controller runs'));
  }
  if (hostNetwork && !networkStartsFirst && keepsOff(placement, NEW_NODE.notReady)) {
    findings.push(
      untolerated(
        title,
        NEW_NODE.notReady,
        "so on a new cluster it waits for the network, which waits for the nodes' addresses that it sets",
        ' If your network plugin starts on a node that is not initialized, set cloudController.networkStartsFirst.',
      ),
    );
  }
  if (!hostNetwork && !networkStartsFirst) {
    advice.push(`${title} is on the pod network, so your network plugin must start on a node that is not initialized.`);
  }
  if (dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork)) {
    advice.push(
      `${title} asks the cluster's DNS, which may not run before a node is initialized. Set dnsPolicy: Default.`,
    );
  }
  const keys = alternativesOf(placement).flatMap((all) => all.map(({ key }) => key));
  for (const key of new Set(keys.filter((one) => SET_BY_THE_CONTROLLER.test(one)))) {
    advice.push(`${title} selects nodes by ${key}, which a new node lacks unless its kubelet sets it.`);
  }
  return { findings, advice };
}

/** The distribution decides the roles. Any other label may be one that the user's own nodes have. */
function withoutANode(title: string, alternatives: LabelRequirement[][], nodes: NodeFacts[]): Partial<Scheduling> {
  const selection = `${title} selects ${selectionText(alternatives)}, and no node of this cluster has that.`;
  const byRole = alternatives.map((all) => all.filter(({ key }) => ROLE.test(key)));
  if (nodes.some((node) => byRole.some((all) => all.every((one) => meets(node, one))))) return { undecided: selection };
  const roles = nodes.flatMap(({ labels }) => Object.entries(labels).filter(([key]) => ROLE.test(key)));
  const seen = [...new Set(roles.map(([key, value]) => `${key}="${value}"`))].join(', ');
  const finding = {
    key: 'selects no node',
    summary: selection,
    facts: { roles: seen || 'No node has a role of the control plane.' },
    fix: seen
      ? 'Select a label that the control plane has, with the operator Exists: distributions differ in its value.'
      : 'The control plane has no nodes in this cluster. Let the pod run on the workers.',
  };
  return { findings: [finding] };
}

function amongNodes(title: string, placement: Placement, all: NodeFacts[]): Partial<Scheduling> {
  const alternatives = alternativesOf(placement);
  const selected = all
    .filter((node) => alternatives.some((requirements) => requirements.every((one) => meets(node, one))))
    .map((node) => ({
      ...node,
      taints: node.taints.filter((one) => !PASSING.test(one.key) && keepsOff(placement, one)),
    }));
  if (selected.length === 0) return withoutANode(title, alternatives, all);

  const isOfTheControlPlane = ({ labels }: NodeFacts): boolean => Object.keys(labels).some((key) => ROLE.test(key));
  const fitting = selected.filter(({ taints }) => taints.length === 0);
  if (fitting.length > 0) {
    const needsAWorker = selected.some(isOfTheControlPlane) && !fitting.some(isOfTheControlPlane);
    const advice = needsAWorker
      ? [`${title} does not tolerate the control plane's taints, so it waits for a worker.`]
      : [];
    return { nodes: fitting.map(({ name }) => name), advice };
  }
  // Any other taint may be one that an agent takes off when it has started.
  const isLasting = ({ key }: Taint): boolean => ROLE.test(key) || key === 'CriticalAddonsOnly';
  const [nearest] = selected.toSorted(
    (one, other) => one.taints.filter(isLasting).length - other.taints.filter(isLasting).length,
  );
  const { name = '', taints = [] } = nearest ?? {};
  const lasting = taints.filter(isLasting);
  if (lasting.length === 0) {
    return { undecided: `${title} fits no node now: ${name} has ${taints.map(taintText).join(', ')}.` };
  }
  return { findings: lasting.map((one) => untolerated(title, one, `which ${name} has, and no other node takes it`)) };
}

/** Whether the pod would get a node, if this cluster's nodes had only just registered. */
export function judgeScheduling(controller: Controller, nodes: NodeFacts[]): Scheduling {
  const { workload } = controller;
  const placement = placementOf(workload);
  const onNew = onANewNode(controller, placement);
  const among = amongNodes(workload.title, placement, nodes);
  const priority = `${workload.title} has no priority class, so a full node may evict it. Use system-cluster-critical.`;
  return {
    nodes: [],
    ...among,
    findings: [...onNew.findings, ...(among.findings ?? [])],
    advice: [...onNew.advice, ...(among.advice ?? []), ...(placement.priorityClassName ? [] : [priority])],
  };
}
