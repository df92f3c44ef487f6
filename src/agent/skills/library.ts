import type { Places } from "../../config/places.ts";
import type { Config } from "../config.ts";
import type { CatalogReader } from "./catalog.ts";
import type { Catalog, Lesson, Skill } from "./entries.ts";
import { findShelves } from "./shelves.ts";

const NOTHING: Catalog = { skills: [], commands: [], lessons: [], problems: [] };
const MOST_PROBLEMS_TOLD = 5;

/** A workspace's skills, lessons and commands. The code that reads them is loaded only if a folder for them exists. */
export class Library {
  /** The lessons whose patterns took too long. An edit makes a new lesson, which is tried again. */
  readonly tooSlow = new WeakSet<Lesson["patterns"]>();
  readonly #places: Places;
  readonly #config: () => Config;
  readonly #warn: (text: string) => void;
  #reader: CatalogReader | undefined;
  #reading: Promise<Catalog> | undefined;
  #latest = NOTHING;

  constructor(places: Places, config: () => Config, warn: (text: string) => void) {
    this.#places = places;
    this.#config = config;
    this.#warn = warn;
  }

  /** As last read. */
  get skills(): Skill[] {
    return this.#latest.skills;
  }

  catalog(): Promise<Catalog> {
    this.#reading ??= this.#read();
    return this.#reading;
  }

  /** Has the next use look at the disk again. */
  expire(): void {
    this.#reading = undefined;
  }

  fresh(): Promise<Catalog> {
    this.expire();
    return this.catalog();
  }

  async #read(): Promise<Catalog> {
    const config = this.#config();
    const shelves = findShelves(this.#places, config);
    if (shelves.length > 0) this.#reader ??= new (await import("./catalog.ts")).CatalogReader();
    const told = new Set(this.#latest.problems);
    this.#latest = this.#reader?.read(shelves, config, this.#places) ?? NOTHING;
    const news = this.#latest.problems.filter((problem) => !told.has(problem));
    const more = news.length > MOST_PROBLEMS_TOLD ? ["/skills names the others."] : [];
    if (news.length > 0) this.#warn([...news.slice(0, MOST_PROBLEMS_TOLD), ...more].join("\n"));
    return this.#latest;
  }
}
