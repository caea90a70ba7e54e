/** Drivers pass on their cloud's rate limit under any code. */
const THROTTLED = /rate ?limit|throttl|too ?many ?requests|RequestLimitExceeded/i;

/** CSI's codes for a call that is still under way, or that may well succeed later: the caller is to ask again. */
export function isPending(text: string): boolean {
  return /\b(Aborted|Unavailable|DeadlineExceeded)\b/.test(text) || THROTTLED.test(text);
}

/** A quota, of the cluster or of the storage behind the driver, is the owner's choice. */
export function isQuotaRefusal(text: string): boolean {
  return /ResourceExhausted|quota/i.test(text);
}

/** Whether a driver refuses a volume for its size. Many give another code than CSI's OutOfRange. */
export function isSizeRefusal(text: string): boolean {
  if (/\bOutOfRange\b/.test(text)) return true;
  const isAboutSize = /\b(size|capacity|bytes)\b|\d ?[GT]i?B?\b/i.test(text);
  const isBound =
    /\b(minimum|too small|at least|(less|smaller|lower|greater|larger) than|must be between|multiple of)\b/i;
  return isAboutSize && (isBound.test(text) || /\bInvalidArgument\b.*\b(size|capacity)\b/is.test(text));
}

export function sizeAdvice(key: 'storageClasses' | 'csiPlugins', name: string): string {
  const size = key === 'storageClasses' ? '10Gi' : '10GiB';
  return `Name a \`size\` that it takes: \`${key}: [{ name: ${name}, size: ${size} }]\`.`;
}
