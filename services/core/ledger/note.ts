const NOTE = /^((\S+)\n(0|[1-9]\d{0,14})\n([A-Za-z0-9+/]{43}=)\n)\n((?:— \S+ \S+\n)+)$/;

/** A checkpoint's signed note in its parts, none of them verified. Bytes are in base64. */
interface Note {
  /** What the signatures cover. */
  readonly text: string;
  readonly origin: string;
  readonly size: number;
  readonly root: string;
  /** Each begins with four bytes that name its key. A witness may have added its own. */
  readonly signatures: readonly string[];
}

export function readNote(note: string): Note {
  const [, text, origin, size, root = '', lines = ''] = NOTE.exec(note) ?? [];
  if (!text || !origin) throw new Error('it is no checkpoint');
  const signatures = lines
    .trimEnd()
    .split('\n')
    .map((line) => line.split(' ')[2] ?? '');
  return { text, origin, size: Number(size), root, signatures };
}
