/** A mistake in a flag, an argument or an input file. The command prints the message and exits 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}
