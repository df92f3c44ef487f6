/** Passes a stream of bytes on, and tells where a mark stands in it, however the stream is cut into chunks. */
export function splitAtMark(
  mark: Buffer,
  onBytes: (bytes: Buffer) => void,
  onMark: () => void,
): (chunk: Buffer) => void {
  let held: Buffer = Buffer.alloc(0);
  return (chunk) => {
    let rest = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    for (let at = rest.indexOf(mark); at >= 0; at = rest.indexOf(mark)) {
      if (at > 0) onBytes(rest.subarray(0, at));
      onMark();
      rest = rest.subarray(at + mark.length);
    }
    // What may be the start of a mark waits for the next chunk.
    let end = Math.max(rest.length - mark.length + 1, 0);
    while (end < rest.length && mark.compare(rest, end, rest.length, 0, rest.length - end) !== 0) end++;
    held = rest.subarray(end);
    if (end > 0) onBytes(rest.subarray(0, end));
  };
}
