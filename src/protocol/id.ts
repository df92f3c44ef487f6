/** Unique, not secret. `crypto.randomUUID` is missing on pages served over plain HTTP, and slow to load in Node. */
export function newId(): string {
  return Date.now().toString(36) + Math.random().toString(36).slice(2, 12);
}
