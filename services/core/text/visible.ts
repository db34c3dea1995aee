// An agent's text, for a person who decides by it: in a terminal, and in the console.

/** What steers a terminal, hides, or turns the line around. */
export const INVISIBLE = /[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

export function printable(text: string): string {
  return text.replaceAll(INVISIBLE, (char) => {
    const hex = (char.codePointAt(0) ?? 0).toString(16);
    return hex.length > 2 ? `\\u{${hex}}` : `\\x${hex.padStart(2, '0')}`;
  });
}

/** Space must not push what matters off the screen. */
export function squeeze(text: string): string {
  return text.replaceAll(/\s+/g, (run) =>
    run.length > 80 || run.split('\n').length > 3 ? `[${run.length} spaces and line breaks]` : run,
  );
}
