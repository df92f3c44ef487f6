import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import type { ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";
import { isTooDeep } from "./bounds.ts";

const lowlight = createLowlight(common);
/** Some grammars take quadratic time in a line's length. */
const LONGEST_LINE = 1000;

/** `null` for a language that it does not know, and for code that is better left plain. */
export function highlight(code: string, language: string): ReactNode {
  if (!lowlight.registered(language) || code.split("\n").some((line) => line.length > LONGEST_LINE)) return null;
  const tree = lowlight.highlight(language, code);
  return isTooDeep(tree) ? null : toJsxRuntime(tree, { Fragment, jsx, jsxs });
}
