// One budget for all that an approval shows at a time, so that no request can stall the tab.
import { squeeze } from '../../../../core/text/visible.ts';

export const PAGE = { rows: 100, room: 20_000 };
/** How much of a table's cell is shown before it is unfolded. */
export const CELL_LENGTH = 1000;
/** What a character takes of the room if it is shown by its code, and what a line break takes. */
const ROOM = { code: 8, line: 80 };
/** How far back a slice may end, so as not to cut a word or a number in two. */
const LONGEST_WORD = 100;

export interface Row {
  readonly part: 'changes' | 'query' | 'fields' | 'sent';
  readonly name: string;
  /** Made only for the rows that are shown. An absent value is undefined. */
  readonly cells: () => readonly (string | undefined)[];
}

function roomAt(text: string, at: number): number {
  const char = text.charAt(at);
  if (char === '\n') return ROOM.line;
  return char >= ' ' && char <= '~' ? 1 : ROOM.code;
}

function roomOf({ part, name, cells }: Row): number {
  let room = 0;
  for (const cell of [name, ...cells()]) {
    const text = part === 'sent' ? (cell ?? '') : squeeze(cell ?? '').slice(0, CELL_LENGTH);
    for (let at = 0; at < text.length; at++) room += roomAt(text, at);
  }
  return room;
}

/** A page has at least one row. */
export function pageFrom(rows: readonly Row[], start: number): Row[] {
  const page: Row[] = [];
  let room = 0;
  for (const row of rows.slice(start, start + PAGE.rows)) {
    room += roomOf(row);
    if (room > PAGE.room && page.length > 0) break;
    page.push(row);
  }
  return page;
}

/** Cuts a text into pieces that each fill a page. */
export function slices(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    for (let room = 0; end < text.length && room < PAGE.room; end++) room += roomAt(text, end);
    if (end < text.length) {
      const last = text.slice(end - LONGEST_WORD, end);
      end -= /(?<=[\s,&>])[^\s,&>]*$|[\ud800-\udbff]$/.exec(last)?.[0].length ?? 0;
    }
    pieces.push(text.slice(start, end));
  }
  return pieces;
}
