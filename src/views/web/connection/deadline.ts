/** How long the server may be silent. A search reads every log, and a new conversation waits for its host. */
export const SILENCE_MS = { usual: 10_000, slowWork: 45_000 };

/**
 * Fetches a whole response; `null` if the server cannot be reached, or falls silent for `silenceMs`. A long body on a
 * slow network may take longer, as long as it keeps coming.
 */
export async function fetchInTime(
  path: string,
  init: RequestInit,
  silenceMs: number = SILENCE_MS.usual,
): Promise<Response | null> {
  const silent = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const within = <Value>(step: Promise<Value>): Promise<Value> => {
    clearTimeout(timer);
    timer = setTimeout(() => silent.abort(), silenceMs);
    return step;
  };
  try {
    const response = await within(fetch(path, { ...init, signal: silent.signal }));
    const reader = response.body?.getReader();
    if (!reader) return response;
    const chunks: BlobPart[] = [];
    for (let read = await within(reader.read()); !read.done; read = await within(reader.read()))
      chunks.push(read.value);
    return new Response(new Blob(chunks), response);
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}
