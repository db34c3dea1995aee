import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { eventsOf, sendTo } from '../api/machine.ts';
import { InputQueue } from './input-queue.ts';

const MAX_DIMENSION = 512;
const CUT_OFF = 'The terminal was cut off, and its shell ended. Open it again for a new one.';

interface TerminalEvent {
  readonly sequence: number;
  readonly data?: string;
  readonly exit_code?: number;
}

/** Gives the shell's exit code. The screen stays until `left` aborts. */
export async function runTerminal(
  screen: HTMLElement,
  request: object,
  left: AbortSignal,
): Promise<number> {
  left.throwIfAborted();
  const terminal = showTerminal(screen, left);
  const size = (): { rows: number; columns: number } => ({
    rows: Math.min(terminal.rows, MAX_DIMENSION),
    columns: Math.min(terminal.cols, MAX_DIMENSION),
  });
  const body = { ...request, command: ['sh'], tty: true, ...size() };
  const opened = await sendTo('terminal_open', { body, signal: left });
  const { stream_id: id } = (await opened.json()) as { stream_id: string };

  // Asgard ends the shell when its one attachment ends.
  const broken = new AbortController();
  const signal = AbortSignal.any([left, broken.signal]);
  const input = new InputQueue(
    (frame) => sendTo('terminal_input', { id, body: frame, signal }),
    () => broken.abort(),
  );
  terminal.onData((text) => input.type(text));
  terminal.onResize(() => input.resize(size()));
  const response = await sendTo('terminal_events', { id, signal });
  terminal.focus();
  try {
    let expected = 1;
    for await (const { sequence, data, exit_code: exitCode } of eventsOf<TerminalEvent>(response)) {
      if (sequence !== expected++) break;
      if (exitCode !== undefined) return exitCode;
      const bytes = Uint8Array.from(atob(data ?? ''), (char) => char.charCodeAt(0));
      // Waiting for the screen slows a program that writes faster than it can be shown.
      if (data) await new Promise<void>((resolve) => terminal.write(bytes, resolve));
    }
  } catch (cause) {
    throw new Error(CUT_OFF, { cause });
  } finally {
    broken.abort();
    terminal.options.disableStdin = true;
  }
  throw new Error(CUT_OFF);
}

function showTerminal(screen: HTMLElement, left: AbortSignal): Terminal {
  const style = getComputedStyle(screen);
  const terminal = new Terminal({
    fontFamily: style.getPropertyValue('--mono'),
    fontSize: 13,
    theme: { background: style.getPropertyValue('--screen'), foreground: style.color },
    // A program's output is text. It gets no link.
    linkHandler: { activate() {} },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => !(key === 'Tab' && shiftKey));
  withStyleNonce(() => terminal.open(screen));
  fit.fit();
  const resizes = new ResizeObserver(() => fit.fit());
  resizes.observe(screen);
  left.addEventListener('abort', () => {
    resizes.disconnect();
    terminal.dispose();
  });
  return terminal;
}

/** xterm.js makes style elements as it opens, and has no setting for the nonce that they need here. */
function withStyleNonce(open: () => void): void {
  const { nonce } = document.querySelector('link[rel=stylesheet]') as HTMLLinkElement;
  const create = document.createElement.bind(document);
  document.createElement = ((name: string) =>
    Object.assign(create(name), name === 'style' && { nonce })) as typeof create;
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, 'createElement');
  }
}
