import type { Readable } from 'node:stream';

export const CHUNK_BYTES = 16 * 1024;

/** One chunk at a time. It ends quietly if the output was aborted. */
export async function* chunksOf(output: Readable): AsyncGenerator<Buffer> {
  try {
    for await (const bytes of output as AsyncIterable<Buffer>)
      for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
        yield bytes.subarray(at, at + CHUNK_BYTES);
  } catch (error) {
    if ((error as Error).name !== 'AbortError') throw error;
  }
}
