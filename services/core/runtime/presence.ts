/** Whether anyone still waits for a request's answer. Few requests need the costly signal. */
export class Presence {
  #isGone = false;
  #controller: AbortController | undefined;

  get isGone(): boolean {
    return this.#isGone;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#isGone) this.#controller.abort();
    return this.#controller.signal;
  }

  readonly leave = (): void => {
    this.#isGone = true;
    this.#controller?.abort();
  };
}
