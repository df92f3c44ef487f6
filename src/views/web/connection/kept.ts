import { tryJson } from "../../../protocol/json.ts";

// What a tab keeps over a reload.

export function readKept<Value>(key: string): Value | undefined {
  return tryJson(sessionStorage.getItem(key) ?? "") as Value | undefined;
}

/** `undefined` removes the value. */
export function keep(key: string, value: unknown): void {
  try {
    sessionStorage.removeItem(key);
    if (value !== undefined) sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The value is more than the browser stores, and the page must still go on.
  }
}
