/** What a copy of users' modules has opened or registered, so that it can be closed when that copy is dropped. */
import { Server, Socket } from "node:net";
import { wrapMethod } from "../../../engine/world/replace.ts";
import { runAsUnownedUserCode } from "../../../engine/world/world.ts";

export class ModuleResources {
  /** A server that a module starts as it loads stands for another machine, so it is given the real clock. */
  loading: boolean;
  readonly #closers: (() => unknown)[] = [];
  readonly #servers: Server[] = [];

  constructor({ loading }: { loading: boolean }) {
    this.loading = loading;
  }

  add(close: () => unknown): void {
    this.#closers.push(close);
  }

  addServer(server: Server): void {
    this.#servers.push(server);
  }

  closeServers(): void {
    for (const server of this.#servers.splice(0)) server.close();
  }

  close(): void {
    for (const close of this.#closers.splice(0)) close();
    this.closeServers();
  }
}

/** From now on, what is opened is added to the `ModuleResources` that `current` gives. */
export function trackResources(current: () => ModuleResources | undefined): void {
  wrapMethod<Socket>(Socket.prototype, "connect", (socket, _, connect) => {
    current()?.add(() => socket.destroy());
    return connect();
  });
  wrapMethod<Server>(Server.prototype, "listen", (server, _, listen) => {
    const resources = current();
    resources?.addServer(server);
    return resources?.loading ? runAsUnownedUserCode(listen) : listen();
  });
  process.on("worker", (worker) => current()?.add(() => worker.terminate()));
  process.on("newListener", (event, listener) => current()?.add(() => process.off(event, listener)));
}
