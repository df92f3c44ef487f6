import type { Message } from "../../protocol/message.ts";
import { modeOf } from "../../protocol/state.ts";
import { lastIndexWhere } from "../../store/tally.ts";
import { rulesOf } from "../grants.ts";
import { approvalRules, situationIn } from "../prompt/situation.ts";
import { callReminder, filesSection, type ProjectFile, toolInstructions } from "../prompt/system.ts";
import type { Parts, TurnScope } from "../scope.ts";
import { skillsSection } from "../skills/section.ts";
import { type Entry, entriesOf } from "./entries.ts";

export interface Context {
  /** The system messages that open the request. */
  prompt: Message[];
  /** The prompt's texts by what they are, for the context picture. */
  sections: { instructions: string; tools: string; files: ProjectFile[] };
  entries: Entry[];
}

/** No one result may take more of the window than this. */
const RESULT_SHARE = 0.3;

const lastGenerationIn = lastIndexWhere(({ metadata }) => metadata?.prompt_generation);

/** What the model gets of the log. The log itself keeps everything. */
export async function assembleContext(parts: Parts & Partial<TurnScope>, window: number): Promise<Context> {
  const { journal, config, workspace, authority, situation = situationIn(workspace.path) } = parts;
  const built = await workspace.prompt();
  const { skills } = await workspace.library.catalog();
  const log = journal.messages;
  const { tools, lacking } = workspace.tools();
  const opening = openingOf(log);
  const entries = entriesOf(log, promptLength(log), Math.floor(window * RESULT_SHARE));
  const format = config.current.settings.toolFormat;
  const toolText = system(toolInstructions(tools, format), workspace.serverInstructions()).content;
  const now = `# Situation\n${situation}\n${approvalRules(modeOf(journal.state), rulesOf(parts), authority, parts.lineage)}`;
  if (isOwn(opening)) {
    const closing = system(skillsSection(skills), now, callReminder(tools, format)).content;
    const sections = { instructions: `${built.instructions}\n\n${closing}`, tools: toolText, files: built.files };
    return { prompt: [system(built.instructions, toolText, filesSection(built.files), closing)], sections, entries };
  }

  const note =
    lacking.length === 0 ? "" : `These tools are not available any more; do not call them: ${lacking.join(", ")}.`;
  const custom = config.current.chat.systemPrompt ?? "";
  const added = system(opening.some(({ content }) => content.includes(custom)) ? "" : custom, toolText, note);
  const instructions = opening.map(({ content }) => content).join("\n\n");
  // gptme's opening holds the instruction files that gptme loaded, which need not be all.
  const files = built.files.filter(({ text, instructs }) => instructs && !instructions.includes(text.trim()));
  const closing = system(skillsSection(skills.filter(({ path }) => !instructions.includes(path))), now).content;
  const prompt = [...opening, system(added.content, filesSection(files), closing)];
  return { prompt, sections: { instructions: `${instructions}\n\n${closing}`, tools: added.content, files }, entries };
}

/** The first message of a new conversation. gptme can go on from it; Segue sends a current one in its place. */
export async function openingMessage({ config, workspace }: Parts): Promise<Message> {
  const { instructions, files } = await workspace.prompt();
  const { skills } = await workspace.library.catalog();
  const toolText = toolInstructions(workspace.tools().tools, config.current.settings.toolFormat);
  return {
    ...system(instructions, toolText, filesSection(files), skillsSection(skills)),
    pinned: true,
    hide: true,
    metadata: { segue: { prompt: true } },
  };
}

/** The length of the run of system messages that a log begins with. */
export function openingLength(log: readonly Message[]): number {
  const end = log.findIndex(({ role, metadata }) => role !== "system" || metadata?.segue?.compaction);
  return end < 0 ? log.length : end;
}

function system(...parts: string[]): Message {
  return { role: "system", content: parts.filter((part) => part !== "").join("\n\n") };
}

function isOwn(opening: Message[]): boolean {
  return opening.every(({ metadata }) => metadata?.segue?.prompt);
}

/** gptme appends a new prompt when the model changes. The newest one replaces the pinned opening. */
function openingOf(log: readonly Message[]): Message[] {
  const generation = log[lastGenerationIn(log)]?.metadata?.prompt_generation;
  const first = log.slice(0, promptLength(log));
  if (!generation) return first;
  const newest = log.filter(({ metadata }) => metadata?.prompt_generation === generation);
  return [...newest, ...first.filter(({ pinned, metadata }) => !pinned && !metadata?.prompt_generation)];
}

/** In a conversation that Segue began, system messages after its prompt are ordinary ones. */
function promptLength(log: readonly Message[]): number {
  return log[0]?.metadata?.segue?.prompt ? 1 : openingLength(log);
}
