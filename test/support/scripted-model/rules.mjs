/** A request that the provider would answer with 400. */
export class Rejection extends Error {}

export function demand(condition, message) {
  if (!condition) throw new Rejection(message);
}

export function checkToolName(name) {
  demand(/^[\w-]{1,64}$/.test(name), `Invalid tool name '${name}': it must match ^[a-zA-Z0-9_-]{1,64}$.`);
}

/** JSON with half a surrogate pair is not valid UTF-8 text, and providers refuse it. */
export function checkUnicode(body) {
  JSON.stringify(body, (_key, value) => {
    demand(typeof value !== "string" || value.isWellFormed(), "The request body is not valid JSON: no low surrogate.");
    return value;
  });
}

/** Arguments arrive in pieces that split their JSON anywhere. */
export function halves(input) {
  const json = typeof input === "string" ? input : JSON.stringify(input);
  return [json.slice(0, json.length >> 1), json.slice(json.length >> 1)];
}

export const partsOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

export const textOf = (content) =>
  partsOf(content)
    .flatMap(({ text }) => text ?? [])
    .join("\n\n");
