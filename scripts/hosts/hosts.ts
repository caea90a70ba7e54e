// The engines that the virtual machine offers, one at a time.
import { USER } from './disk.ts';

export interface Host {
  /** Shell text for root. */
  start: string;
  /** The user's variables, and the program that lists what the engine holds. */
  env: string;
  client: string;
  /** On a rootless engine: the distributions that must be NOT RUN, and the checks that must be skipped. */
  needRoot?: { distributions: string[]; checks: string[] };
}

const docker = (daemon: object): Host => ({
  start: `mkdir -p /etc/docker && echo '${JSON.stringify(daemon)}' >/etc/docker/daemon.json && systemctl start docker`,
  env: '',
  client: 'docker',
});

export const hosts: Record<string, Host> = {
  docker: docker({ features: { 'containerd-snapshotter': false } }),
  'docker-containerd': docker({
    features: { 'containerd-snapshotter': true },
    'data-root': '/var/lib/docker-containerd',
  }),
  podman: {
    start: 'systemctl start podman.socket',
    env: 'CONTAINER_HOST=unix:///run/podman/podman.sock',
    client: 'podman',
  },
  'podman-rootless': {
    start: `loginctl enable-linger ${USER} && systemctl start user@$(id -u ${USER}) && systemctl --user --machine ${USER}@ start podman.socket`,
    env: '',
    client: 'podman',
    needRoot: { distributions: ['nomad'], checks: ['storage/block-volume-keeps-its-data'] },
  },
};

/** A few of each area, with a raw device, a restart and a new node among them. */
export const checks: Record<string, string[]> = {
  'kind@1.34': [
    'attach/controller-creates-the-attachment',
    'attach/data-survives-a-new-workload',
    'attach/mounted-volume-survives-an-agent-restart',
    'storage/block-volume-keeps-its-data',
    'ownership/non-root-workload-can-write',
    'node-auth/kubelet-has-its-own-identity',
    'node-auth/nodes-cannot-create-attachments',
    'nodes/addresses-are-usable',
    'nodes/new-node-joins',
    'nodes/kubelets-have-serving-certificates',
    'cloud/load-balancer-with-shared-credentials',
    'addons/system-workloads-start',
  ],
  'nomad@1.11': [
    'attach/data-survives-a-new-workload',
    'attach/mounted-volume-survives-an-agent-restart',
    'storage/volume-is-provisioned-and-mounted',
    'ownership/prestart-task-hands-the-volume-over',
    'nodes/drained-node-gives-up-its-volume',
    'acl/anonymous-cannot-read-volumes',
  ],
};
