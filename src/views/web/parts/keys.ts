import type { KeyboardEvent } from "react";

/** The key belongs to an input method. Safari ends the composition before it reports the Enter that ended it. */
export function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

export function isSendKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.altKey && !isComposing(event);
}

/** On a touch screen, focusing a text field would raise the keyboard over the conversation. */
export function focusUnlessTouch(field: HTMLElement | null): void {
  if (!matchMedia("(pointer: coarse)").matches) field?.focus();
}
