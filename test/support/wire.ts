import { onTestFinished } from "vitest";
import { Link } from "../../src/protocol/link.ts";
import { hostsOf } from "./view.ts";

/**
 * A view whose requests go through `wire`, which can keep them back, lose them or double them.
 * `wire.meddle(request, pass)` decides for each; `pass` uses the connection that the request was sent on,
 * and can send another message just ahead of it.
 */
export async function attachOverWire(sandbox, id, kind = "web") {
  const hosts = hostsOf(sandbox);
  const held = [];
  const wire = {
    meddle: (_request, pass) => pass(),
    /** While it is set, the view cannot connect. */
    down: false,
    /** While it is set, nothing reaches the view. */
    deaf: false,
    /** While it is set, the socket stays open after the view has closed. A host that writes to a closed one misses its last words. */
    lingers: false,
    /** Keeps back all that the view sends and is sent, as a frozen server does. */
    freeze() {
      wire.deaf = true;
      wire.meddle = (_request, pass) => held.push(pass);
    },
    thaw() {
      wire.deaf = false;
      wire.meddle = (_request, pass) => pass();
      for (const pass of held.splice(0)) pass();
    },
  };
  const link = await Link.open({
    conversation: id,
    kind,
    async dial(mode, signal) {
      if (wire.down) throw new Error("The network is down.");
      const channel = await hosts.dial({ conversation: id }, mode, signal);
      return {
        send(text) {
          const request = JSON.parse(text);
          if (request.params?.ticket)
            wire.meddle(request, (first) => channel.send(first ? `${JSON.stringify(first)}\n${text}` : text));
          else channel.send(text);
        },
        close: () => (wire.lingers ? onTestFinished(() => channel.close()) : channel.close()),
        listen: (onText, onClose) =>
          channel.listen((text) => (wire.deaf ? held.push(() => onText(text)) : onText(text)), onClose),
      };
    },
  });
  onTestFinished(() => link.close());
  return Object.assign(link, { wire });
}
