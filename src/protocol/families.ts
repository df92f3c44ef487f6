/** A conversation, with the one whose subagent it is. */
export interface Member {
  id: string;
  parent?: string;
}

/** `depth` counts the ancestors that the list has above this row. */
export type Nested<Item> = Item & { depth: number };

/** Puts each subagent beneath its parent, if that is listed. A family stands where its first member stood. */
export function nested<Item extends Member>(items: readonly Item[]): Nested<Item>[] {
  const byId = new Map(items.map((item) => [item.id, item]));
  const children = new Map<Item | undefined, Item[]>();
  const placed = new Set<Item>();
  for (const first of items) {
    const climbed = new Set<Item>();
    for (let item: Item | undefined = first; item && !placed.has(item); ) {
      placed.add(item);
      climbed.add(item);
      const named: Item | undefined = item.parent === undefined ? undefined : byId.get(item.parent);
      // Parents that name each other must not drop out of the list.
      const parent: Item | undefined = named && climbed.has(named) ? undefined : named;
      const siblings = children.get(parent) ?? [];
      siblings.push(item);
      children.set(parent, siblings);
      item = parent;
    }
  }
  const beneath = (parent: Item | undefined, depth: number): Nested<Item>[] =>
    (children.get(parent) ?? []).flatMap((item) => [{ ...item, depth }, ...beneath(item, depth + 1)]);
  return beneath(undefined, 0);
}

/** From the parent up. It ends where parents name each other. */
export function ancestorsOf(id: string, parentOf: (id: string) => string | undefined): string[] {
  const line = new Set<string>();
  for (let at = parentOf(id); at !== undefined && !line.has(at); at = parentOf(at)) line.add(at);
  return [...line];
}

/** For a table that programs may read. No name begins with a space, so the name stays the row's first word. */
export function indentedName({ id, depth }: Nested<Member>): string {
  return "  ".repeat(depth) + id;
}

/** For a list that only people read. */
export function branchedName({ id, depth }: Nested<Member>): string {
  return depth === 0 ? id : `${"\u00a0\u00a0".repeat(depth - 1)}└ ${id}`;
}

/** Says whose subagent a row is, when the list does not have that parent above it. */
export function lineageNote({ parent, depth }: Nested<Member>): string | null {
  return parent !== undefined && depth === 0 ? `subagent of ${parent}` : null;
}
