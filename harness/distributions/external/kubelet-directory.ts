import type { Api } from '../../platforms/kubernetes/api.ts';

/** The kubelet's root directory, by the command line of its process, if that names or implies one. */
export function kubeletDirectoryIn(commandLine: string[]): string | undefined {
  const words = commandLine.join('\0');
  // k3s and RKE2 take it as `--kubelet-arg root-dir=…`.
  const named = [...words.matchAll(/[\0=](?:--root[-_]dir[=\0]|root-dir=)(\/[^\0]*)/g)].at(-1)?.[1];
  // MicroK8s has its kubelet's flags in a file of its snap.
  const snap = /--kubelet-args-file=(\/var\/snap\/[^/\0]+)\//.exec(words)?.[1];
  return named?.replace(/(?<=.)\/+$/, '') ?? (snap && `${snap}/common/var/lib/kubelet`);
}

/** No API reports it, but a kubelet's profiling handler shows its command line. Undefined where that is off. */
export async function readKubeletDirectory(api: Api, node: string): Promise<string | undefined> {
  const request = { method: 'GET', path: `/api/v1/nodes/${node}/proxy/debug/pprof/cmdline` } as const;
  const { status, text } = await api.transport.send(request);
  return status === 200 ? kubeletDirectoryIn(text.split('\0')) : undefined;
}
