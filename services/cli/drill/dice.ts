import { sha256Hex } from '../../core/runtime/digest.ts';

const HEX_DIGITS = 12;

/** Chance that the same name repeats. */
export class Dice {
  readonly #name: string;
  #rolls = 0;

  constructor(name: string) {
    this.#name = name;
  }

  /** From 0 up to, but not including, 1. */
  roll(): number {
    const digits = sha256Hex(`${this.#name}/${this.#rolls++}`).slice(0, HEX_DIGITS);
    return Number.parseInt(digits, 16) / 16 ** HEX_DIGITS;
  }

  below(count: number): number {
    return Math.floor(this.roll() * count);
  }

  pick<Name extends string>(weights: Readonly<Record<Name, number>>): Name {
    const entries = Object.entries(weights) as [Name, number][];
    return this.pickBy(entries, ([, weight]) => weight)[0];
  }

  pickBy<T>(choices: readonly T[], weightOf: (choice: T) => number): T {
    let rest = this.roll() * choices.reduce((sum, choice) => sum + weightOf(choice), 0);
    const picked = choices.find((choice) => (rest -= weightOf(choice)) < 0);
    if (picked === undefined) throw new Error('there is nothing to pick from');
    return picked;
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, place: this.roll() }))
      .toSorted((a, b) => a.place - b.place)
      .map(({ item }) => item);
  }
}
