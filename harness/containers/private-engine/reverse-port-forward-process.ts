// Runs inside the private engine's network namespace, for a moment. It listens on that namespace's loopback port in
// argv[2], and hands the socket to its parent.
import { createServer } from 'node:net';

const server = createServer().listen(Number(process.argv[2]), '127.0.0.1', () => process.send?.('listening', server));
process.once('disconnect', () => server.close());
