/** What a waiting request costs besides its body: its stream, headers and closures. */
const REQUEST_OVERHEAD_BYTES = 16 * 1024;

export function waitingBytes(bodyBytes: number): number {
  return REQUEST_OVERHEAD_BYTES + bodyBytes;
}

/** Bounds the memory of requests that wait in a process. No one owner may take more than half. */
export class Capacity {
  readonly #maxBytes: number;
  readonly #bytesByOwner = new Map<string, number>();
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Returns the function that gives the room back, or nothing when there is no room. */
  take(owner: string, bodyBytes: number): (() => void) | undefined {
    const bytes = waitingBytes(bodyBytes);
    const owned = this.#bytesByOwner.get(owner) ?? 0;
    if (this.#bytes + bytes > this.#maxBytes || owned + bytes > this.#maxBytes / 2) return;
    this.#add(owner, bytes);
    return () => this.#add(owner, -bytes);
  }

  #add(owner: string, bytes: number): void {
    this.#bytes += bytes;
    const owned = (this.#bytesByOwner.get(owner) ?? 0) + bytes;
    if (owned === 0) this.#bytesByOwner.delete(owner);
    else this.#bytesByOwner.set(owner, owned);
  }
}
