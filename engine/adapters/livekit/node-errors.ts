/** LiveKit swallows an error in a speech node, whether it is thrown at the call or comes later in the stream. */
import { ReadableStream } from "node:stream/web";

export async function watchNodeErrors<Item>(
  node: () => Promise<ReadableStream<Item> | null>,
  report: (error: unknown) => void,
): Promise<ReadableStream<Item> | null> {
  let isCancelled = false;
  const watch = async <Result>(work: () => Promise<Result>): Promise<Result> => {
    try {
      return await work();
    } catch (error) {
      if (!isCancelled) report(error);
      throw error;
    }
  };
  const reader = (await watch(node))?.getReader();
  if (!reader) return null;
  return new ReadableStream<Item>(
    {
      async pull(controller) {
        const { done, value } = await watch(() => reader.read());
        if (isCancelled) return;
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel(reason) {
        isCancelled = true;
        return reader.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
}
