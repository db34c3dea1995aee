const FRAME_BYTES = 16 * 1024;
/** What may wait to be sent, such as a long paste. */
const MAX_WAITING_BYTES = 256 * 1024;

/**
 * Sends a terminal's input in order, one frame at a time. What is typed meanwhile goes in the next.
 * A frame that fails may have arrived, so nothing is sent after it.
 */
export class InputQueue {
  readonly #send: (frame: object) => Promise<unknown>;
  readonly #onBroken: () => void;
  readonly #bytes: number[] = [];
  #size: object | undefined;
  #sequence = 0;
  #state: 'idle' | 'sending' | 'broken' = 'idle';

  constructor(send: (frame: object) => Promise<unknown>, onBroken: () => void) {
    this.#send = send;
    this.#onBroken = onBroken;
  }

  type(text: string): void {
    const bytes = new TextEncoder().encode(text);
    if (this.#bytes.length + bytes.length > MAX_WAITING_BYTES) return this.#break();
    for (const byte of bytes) this.#bytes.push(byte);
    this.#sendNext();
  }

  resize(size: { rows: number; columns: number }): void {
    this.#size = size;
    this.#sendNext();
  }

  #sendNext(): void {
    if (this.#state !== 'idle' || (!this.#size && this.#bytes.length === 0)) return;
    const frame = this.#size
      ? { kind: 'resize', ...this.#size }
      : { kind: 'input', data: btoa(String.fromCharCode(...this.#bytes.splice(0, FRAME_BYTES))) };
    this.#size = undefined;
    this.#state = 'sending';
    this.#send({ contract_version: 'v1', sequence: ++this.#sequence, ...frame }).then(
      () => {
        if (this.#state === 'sending') this.#state = 'idle';
        this.#sendNext();
      },
      () => this.#break(),
    );
  }

  #break(): void {
    this.#state = 'broken';
    this.#onBroken();
  }
}
