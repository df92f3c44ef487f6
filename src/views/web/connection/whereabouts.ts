import { keep, readKept } from "./kept.ts";

const KEY = "segue.machines";

/** The machine of each far conversation that this tab has shown. Prompts that wait over a reload still go there. */
export class Whereabouts {
  readonly #machines = new Map<string, string>(readKept<[string, string][]>(KEY) ?? []);

  of(conversation: string): string | null {
    return this.#machines.get(conversation) ?? null;
  }

  note(conversation: string, machine: string | null): void {
    if (machine === this.of(conversation)) return;
    if (machine === null) this.#machines.delete(conversation);
    else this.#machines.set(conversation, machine);
    keep(KEY, [...this.#machines]);
  }
}
