import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A TCP server on loopback that notes what reaches it. By default it answers each write with "ok". */
export async function countingServer(answer = (socket): unknown => socket.write("ok")) {
  const seen = { connections: 0, text: "" };
  const sockets = [];
  const server = createServer((socket) => {
    seen.connections = sockets.push(socket);
    socket.on("error", () => {});
    socket.on("data", (data) => {
      seen.text += data;
      answer(socket);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address() as { port: number };
  return { seen, port, host: `127.0.0.1:${port}` };
}
