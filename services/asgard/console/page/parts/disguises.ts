// What would be invisible in a text, or pass for something else.
import { INVISIBLE } from '../../../../core/text/visible.ts';

const UNSEEN = [
  `(?:${INVISIBLE.source})+`,
  // Blanks that are no plain space.
  String.raw`[^\P{Zs} ]|\u2800`,
  // No script stacks so many accents, and a browser can take minutes to lay out a heap of them.
  String.raw`\p{M}{6,}`,
];
const MARKED = new RegExp(`(${UNSEEN.join('|')})`, 'u');
/** These put no space between a word and a number, so their letters are words of their own. */
const UNSPACED = String.raw`(?=\p{L})[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\uac00-\ud7a3]`;
/** The letter of an escaped line break or tab is no part of the word after it. */
const WORD = new RegExp(String.raw`(\\[nrt]|(?:(?!${UNSPACED})[\p{L}\p{M}\p{N}])+)`, 'u');

/** Plain and disguised parts in turn, beginning with a plain one. */
export function splitAtDisguises(text: string): string[] {
  const parts = [''];
  const add = (part: string, isDisguise: boolean): void => {
    if (isDisguise) parts.push(part, '');
    else parts[parts.length - 1] += part;
  };
  for (const [at, part] of text.split(MARKED).entries()) {
    if (at % 2) add(part, true);
    else
      for (const word of part.split(WORD)) {
        if (!/[a-zA-Z\d]/.test(word)) add(word, false);
        else for (const char of word) add(char, isLookalike(char));
      }
  }
  return parts;
}

function isLookalike(char: string): boolean {
  if (/[ -~\p{M}ßæÆœŒøØðÐþÞłŁđĐªº²³]/u.test(char)) return false;
  const isAccented = char === char.normalize() && /^[a-zA-Z]\p{M}+$/u.test(char.normalize('NFD'));
  return !isAccented;
}
