/**
 * Lets those who wait for the same thing try one at a time, in the order that they came.
 * Otherwise each release would send every waiter to Postgres.
 */
export class Lines {
  readonly #lastInLine = new Map<string, Promise<unknown>>();

  async join<T>(name: string, atTheFront: () => Promise<T>): Promise<T> {
    const ahead = this.#lastInLine.get(name) ?? Promise.resolve();
    const mine = ahead.then(atTheFront, atTheFront);
    this.#lastInLine.set(name, mine);
    try {
      return await mine;
    } finally {
      if (this.#lastInLine.get(name) === mine) this.#lastInLine.delete(name);
    }
  }
}
