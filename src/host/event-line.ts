import type { ConversationEvent } from "../protocol/events.ts";
import { writtenJson } from "../store/line.ts";

/** The notification that carries an event to the views. */
export function eventLine(epoch: string, seq: number, event: ConversationEvent): string {
  const json =
    event.type === "history/appended"
      ? `${JSON.stringify({ ...event, message: undefined }).slice(0, -1)},"message":${writtenJson(event.message)}}`
      : JSON.stringify(event);
  return `{"jsonrpc":"2.0","method":"state/event","params":{"epoch":${JSON.stringify(epoch)},"seq":${seq},"event":${json}}}`;
}
