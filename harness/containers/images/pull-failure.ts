// What the last line of a failed pull means, in the words of Docker's two image stores and of Podman.

/** The manifest was served, so the image exists and its transfer went wrong. */
const IN_TRANSFER = /failed to copy|download failed|\/blobs\//i;

/** Whether a registry answered, and said that it has no such image. A refusal of credentials says nothing of that. */
export function meansAbsent(failure: string): boolean {
  if (IN_TRANSFER.test(failure)) return false;
  return /manifest unknown|name unknown|(manifest for|artifact|repository) \S+ not found|: not found$/i.test(failure);
}

/** Whether the registry has the image, but not for the wanted architecture. */
export function meansOtherPlatform(failure: string): boolean {
  return /no matching manifest for|no match for platform|no image found in (manifest list|image index)/i.test(failure);
}

/** The first request of a pull. If a later one fails, for a token or a layer, a registry has answered. */
const FIRST_REQUEST = /\/v2\/"?: |failed to do request: Head /;
const NO_ADDRESS = /lookup .*(no such host|server misbehaving|failure in name resolution|connection refused)/i;
const NO_ROUTE = /network is unreachable|no route to host/i;

/** Whether this machine has no way to any registry. A time-out does not show that: a slow registry looks the same. */
export function meansOffline(failure: string): boolean {
  if (!FIRST_REQUEST.test(failure) || IN_TRANSFER.test(failure) || failure.includes('proxyconnect')) return false;
  return NO_ADDRESS.test(failure) || NO_ROUTE.test(failure);
}

/** Whether a machine that has a network says this too, for a moment. */
export function mayBeTransient(failure: string): boolean {
  return /server misbehaving|Temporary failure in name resolution|no route to host/i.test(failure);
}
