/** A Markdown file that tells the model how to do something. */
export interface Entry {
  /** As it was found, and where that really is. */
  path: string;
  place: string;
  /** The file is the user's, and no project could have put it there. */
  isUsers: boolean;
  description: string;
  body: string;
}

/** What `/NAME` can load. */
export interface Invocable extends Entry {
  kind: "skill" | "command";
  name: string;
  /** How the arguments are written, for the user. */
  hint: string;
  forUser: boolean;
}

export interface Skill extends Invocable {
  /** The real place of a `SKILL.md`'s folder, which holds the skill's other files. */
  folder?: string;
  forModel: boolean;
}

export interface Lesson extends Entry {
  title: string;
  patterns: RegExp[];
  /** Matches the lesson's own name, if it has one. */
  named?: RegExp;
  tools: string[];
}

export interface Catalog {
  skills: Skill[];
  commands: Invocable[];
  lessons: Lesson[];
  /** A sentence for each file or folder that was left out. */
  problems: string[];
}

/** The name that holds whatever else is called the same. */
export function fullName({ kind, name }: Invocable): string {
  return `${kind}:${name}`;
}

/** Skills come first, so a skill has a name that a command shares. */
export function invocables({ skills, commands }: Catalog): Invocable[] {
  return [...skills, ...commands].filter(({ forUser }) => forUser);
}
