/** Why the stand-in's container ended. `message` is the end of its log, which may begin in the middle of a line. */
export function exitText({
  exitCode,
  message,
  reason,
}: {
  exitCode: number;
  message?: string;
  reason?: string;
}): string {
  const log = (message ?? reason ?? '').trim();
  const [last = '', ...earlier] = log.split('\n').toReversed();
  const cause = log.includes('leaderelection lost')
    ? 'it could not renew its lease in time. The API server was out of reach, or the machine is overloaded.'
    : last;
  return `The cloud controller exited with ${exitCode}: ${cause}${earlier.length > 0 ? `\n${log}` : ''}`;
}
