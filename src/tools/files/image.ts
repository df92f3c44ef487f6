/** The bytes that leave room for base64 in the 5 MB that Anthropic takes, the lowest limit among providers. */
export const LARGEST_IMAGE = 3.75 * 1024 * 1024;

const SIGNATURES: [RegExp, RegExp][] = [
  [/\.png$/i, /^\x89PNG\r\n/],
  [/\.jpe?g$/i, /^\xff\xd8\xff/],
  [/\.gif$/i, /^GIF8[79]a/],
  [/\.webp$/i, /^RIFF.{4}WEBP/s],
];

/** Name and content must agree: a provider refuses every later request that holds a false image. */
export function isImage(name: string, start: Buffer): boolean {
  const bytes = start.toString("latin1", 0, 12);
  return SIGNATURES.some(([extension, signature]) => extension.test(name) && signature.test(bytes));
}
