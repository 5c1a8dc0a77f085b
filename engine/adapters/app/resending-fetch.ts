const MAX_RESENDS = 3;

/**
 * `fetch`, sent again if a kept-alive connection proves to be closed before any response. llama.cpp closes its own after
 * each stream without saying so, and virtual time leaves no pause in which to notice.
 */
export async function fetchWithResend(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  for (let resends = 0; ; resends++) {
    try {
      return await fetch(url, init);
    } catch (error) {
      const { code, socket } = Object(Object(error).cause);
      const wasReused = code === "UND_ERR_SOCKET" && socket?.bytesRead > 0;
      if (!wasReused || resends === MAX_RESENDS) throw error;
    }
  }
}
