import type { Conversation } from "../agent/conversation.ts";
import { nameFrom } from "../agent/prompt/system.ts";
import type { Entry, Lesson } from "../agent/skills/entries.ts";
import { MOST_SKILLS_LISTED } from "../agent/skills/section.ts";
import { abbreviateHome } from "../config/places.ts";
import type { Outcome, Output } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Command, say, words, wrongUsage } from "./command.ts";
import { summaryOf } from "./own.ts";

export const skills: Command = {
  name: "skills",
  usage: "[all|read name]",
  summary: "List the skills, with all also the lessons and your commands, or show one",
  async complete({ workspace }, _typed, [verb, name]) {
    if (verb !== "read" || name) return words(verb ? [] : ["all", "read"]);
    const { skills, commands } = await workspace.library.fresh();
    return [...skills, ...commands].map((entry) => ({ value: entry.name, summary: summaryOf(entry) }));
  },
  async run({ conversation }, argument) {
    const [whole, all, name] = /^(?:list|(all)|(?:read|show)\s+(.+))?$/i.exec(argument) ?? [];
    if (whole === undefined) throw wrongUsage(skills);
    const catalog = await conversation.workspace.library.fresh();
    const named = [...catalog.skills, ...catalog.commands];
    if (name) {
      const found = named.find((entry) => entry.name.toLowerCase() === name.toLowerCase());
      if (!found) throw new Refusal("missing", `There is no skill named ${name}. /skills lists them.`);
      return shown(conversation, found);
    }
    const rows = [
      ...(all ? named : catalog.skills).map((entry) => row(conversation, entry.name, entry)),
      ...(all ? catalog.lessons : []).map((lesson) => row(conversation, lesson.title, lesson)),
    ];
    const isCut = catalog.skills.filter(({ forModel }) => forModel).length > MOST_SKILLS_LISTED;
    const notes = [
      ...catalog.problems,
      ...(isCut ? [`The model is told of the first ${MOST_SKILLS_LISTED} only.`] : []),
    ];
    return listing(
      rows,
      "There are no skills. Add one as .agents/skills/NAME/SKILL.md, here or in your home folder.",
      notes,
    );
  },
};

export const lesson: Command = {
  name: "lesson",
  aliases: ["lessons"],
  usage: "[search text|show name]",
  summary: "List the lessons, search them, or show one",
  async complete({ workspace }, _typed, [verb, name]) {
    if (verb !== "show" || name) return words(verb ? [] : ["search", "show"]);
    return (await workspace.library.fresh()).lessons.map((each) => ({ value: stemOf(each), summary: each.title }));
  },
  async run({ conversation }, argument) {
    const [whole, verb, text = ""] = /^(?:refresh|(list|search|show)(?:\s+(.+))?)?$/.exec(argument.toLowerCase()) ?? [];
    if (whole === undefined || (verb && verb !== "list" && !text)) throw wrongUsage(lesson);
    const { lessons, problems } = await conversation.workspace.library.fresh();
    const holdsText = (...texts: string[]): boolean => texts.some((each) => each.toLowerCase().includes(text));
    const labels = (each: Lesson): string[] => [stemOf(each), each.title, shownPath(conversation, each)];
    const matching = lessons.filter((each) => holdsText(...labels(each), verb === "search" ? each.body : ""));
    if (verb === "show") {
      const exact = matching.filter((each) => labels(each).some((label) => label.toLowerCase() === text));
      const [only, second] = exact.length > 0 ? exact : matching;
      if (!only) throw new Refusal("missing", `There is no lesson named ${text}. /lesson lists them.`);
      if (!second) return shown(conversation, only);
    }
    return listing(
      matching.map((each) => row(conversation, each.title, each)),
      text ? `No lesson holds "${text}".` : "There are no lessons. Add one to lessons/ or ~/.config/gptme/lessons/.",
      text ? [] : problems,
    );
  },
};

function stemOf({ path }: Lesson): string {
  return /([^/]*?)(\/skill)?\.mdc?$/i.exec(path)?.[1] ?? path;
}

function shownPath({ workspace, site }: Conversation, { path }: Entry): string {
  return abbreviateHome(nameFrom(workspace.path, path), site.places.home);
}

function row(conversation: Conversation, label: string, entry: Entry): string[] {
  return [label, shownPath(conversation, entry), summaryOf(entry)];
}

function shown(conversation: Conversation, entry: Entry): Outcome {
  return say(`${shownPath(conversation, entry)}\n\n${entry.body}`);
}

function listing(rows: string[][], ifNone: string, notes: string[]): Outcome {
  const found: Output = rows.length > 0 ? { kind: "table", rows } : { kind: "text", text: ifNone };
  return { output: notes.length > 0 ? [found, { kind: "text", text: notes.join("\n") }] : [found] };
}
