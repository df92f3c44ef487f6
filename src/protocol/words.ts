import { SEARCHED_LENGTH } from "./named-files.ts";

/** A stretch of a prompt that may be a file's name. */
export interface Word {
  /** The ways to read it, the likeliest first. */
  readings: string[];
  /** `@` asks for the file. In a pasted stack trace, no one chose to name it. */
  how: "asked" | "passing" | "trace";
}

const MOST_WORDS = 400;

/**
 * In quotes or backticks, or else bare, as terminals write a dropped file. Only ASCII spaces part words: macOS puts a
 * narrow one in the names of screenshots.
 */
const WORD =
  /(@?)(?:"([^"\n]{1,500})"|`([^`\n]{1,500})`|(?<!\w)'((?:'\\''|[^'\n]){1,500})'|((?:\\[^\n]|[^ \t\r\n]){1,500}))/g;
/** A frame as JavaScript, Java, Rust, Python, Go, Ruby or PHP prints it. */
const FRAME = /^\s+(at|from) .*:\d|^\s*File ".*", line \d|^\t\S+:\d+( |$)|^#\d+ .*[(:]\d|^\s*❯ \S.*:\d+:\d/;

/** Fenced text names nothing. */
export function wordsOf(prompt: string): Word[] {
  const words = new Map<string, Word>();
  for (const line of proseOf(prompt.slice(0, SEARCHED_LENGTH))) {
    const unasked = FRAME.test(line.slice(0, 1000)) ? "trace" : "passing";
    const add = (isAsked: boolean, readings: string[]): void => {
      // A plain word such as "test" is not taken for the file of that name.
      const likely = readings.filter((reading) => (isAsked ? reading !== "" : /[./]/.test(reading)));
      const how = isAsked ? "asked" : unasked;
      if (likely.length > 0 && words.size < MOST_WORDS) words.set(`${how} ${likely[0]}`, { readings: likely, how });
    };
    // Some terminals paste a dropped file's path with its spaces bare.
    if (/^~?\/.{0,500} .{1,500}$/.test(line.trim())) add(false, [line.trim()]);
    for (const [, at, double, ticked, single, bare] of line.matchAll(WORD)) {
      const quoted = double ?? ticked ?? single?.replaceAll("'\\''", "'");
      if (quoted === undefined) {
        const [, inner, rest = bare ?? ""] = /^[([](@)(.+)/.exec(bare ?? "") ?? [];
        add(Boolean(at || inner), readingsOf(rest));
      } else add(at === "@", [quoted]);
    }
  }
  return [...words.values()];
}

function readingsOf(bare: string): string[] {
  const trimmed = bare.replace(/^[([]+|(:\d+){0,2}(?<!\\)[.,;:!?)\]]{0,4}$/g, "");
  const readings = [trimmed, bare].map((word) => fromUrl(word) ?? word.replace(/\\(.)/g, "$1"));
  return [...new Set(readings)];
}

function fromUrl(word: string): string | null {
  try {
    return word.startsWith("file://") ? decodeURIComponent(new URL(word).pathname) : null;
  } catch {
    return null;
  }
}

/** A path as one word of a prompt. */
export function asWord(path: string): string {
  return path.replace(/[ \t\\"'`]|^[([@]/g, "\\$&");
}

function proseOf(text: string): string[] {
  let open = "";
  return text.split("\n").filter((line) => {
    const [, fence = "", info = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (open === "") open = info.includes("`") ? "" : fence;
    else if (fence.startsWith(open) && info.trim() === "") open = "";
    return open === "";
  });
}
