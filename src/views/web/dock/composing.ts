import type { Observable } from "../parts/observable.ts";

/** A prompt that is being written, in a conversation or for a new one. */
export interface Composing extends Observable {
  readonly text: string;
  /** The user changed the text last, and not another view. */
  readonly typedLast: boolean;
  readonly files: readonly { id: string; name: string; ready: boolean; fault?: string }[];
  type(text: string): void;
  attach(files: Iterable<File>): void;
  detach(id: string): void;
}
