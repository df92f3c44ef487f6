/** Controls, but for tab and line feed, and the marks that reorder or break a line. */
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const ASCII = /^[\0-\x7f]*$/;

/** Text with each character that a terminal or a page would obey written out as an escape. */
export function visible(text: string): string {
  return text.replace(UNSAFE, escapeOf);
}

/**
 * For text that the user is asked to allow: what shows as nothing, or passes for a space, is written out too. Prose
 * keeps those characters, since emoji and several scripts are spelled with them.
 */
export function exact(text: string): string {
  if (ASCII.test(text)) return visible(text);
  // The first choice is a symbol with the selector that draws it as an emoji, which hides nothing.
  const unseen = /([^\P{Emoji}\0-\x7f]\ufe0f)|[\p{Default_Ignorable_Code_Point}\p{Format}\u2800]|[^\P{Zs} ]/gu;
  return visible(text).replace(unseen, (found, emoji?: string) => emoji ?? escapeOf(found));
}

function escapeOf(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const digits = code.toString(16);
  if (code > 0xffff) return `\\u{${digits}}`;
  return code < 0x100 ? `\\x${digits.padStart(2, "0")}` : `\\u${digits.padStart(4, "0")}`;
}
