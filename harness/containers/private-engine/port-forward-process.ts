// Runs inside the private engine's network namespace. It is handed a socket that listens on the machine's loopback,
// and passes each connection on to the same namespace's port in argv[2].
import { connect, Server, type Socket } from 'node:net';

const port = Number(process.argv[2]);

process.once('message', (_message, server) => {
  if (!(server instanceof Server)) throw new Error('The port-forward was not handed a listening socket.');
  server.on('connection', (outside: Socket) => {
    outside.allowHalfOpen = true;
    outside.setNoDelay();
    const inside = connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true });
    outside.on('error', () => inside.destroy()).pipe(inside);
    inside.on('error', () => outside.destroy()).pipe(outside);
  });
  process.send?.('listening');
});
