/** The bytes that leave room for base64 in the 5 MB that Anthropic takes, the lowest limit among providers. */
export const LARGEST_IMAGE = 3.75 * 1024 * 1024;

export function isImage(start: Buffer): boolean {
  return /^(\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP)/s.test(start.toString("latin1", 0, 12));
}
