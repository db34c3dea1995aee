const REDRAW_MS = 200;

/** On standard error: one line that a terminal keeps current, or elsewhere a line for each step. */
export class StatusLine {
  #redraw: NodeJS.Timeout | undefined;

  show(text: () => string): void {
    const { stderr } = process;
    if (!stderr.isTTY) return console.error(text());
    // A line that wraps could not be written over.
    const draw = (): unknown =>
      stderr.write(`\r${text().slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
    this.clear();
    draw();
    this.#redraw = setInterval(draw, REDRAW_MS).unref();
  }

  clear(): void {
    clearInterval(this.#redraw);
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
