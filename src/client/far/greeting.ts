import { build, PROTOCOL_VERSION } from "../../protocol/build.ts";

/** Ends whatever the login printed. The greeting follows on the same line. */
export const MARKER = "@segue-link@";

/** Raised when the two ends of a link could misread each other. The marker, the greeting and `MAKE_WAY` never change. */
const LINK_VERSION = 1;

/** The first line to a link that is too old. It ends with a failure, and the far command goes on to the install. */
export const MAKE_WAY = "make way";

export interface Greeting {
  link: number;
  protocol: number;
  version: string;
  home: string;
}

export const greeting = (home: string): Greeting => ({
  link: LINK_VERSION,
  protocol: PROTOCOL_VERSION,
  version: build.version,
  home,
});

export function compare({ link, protocol }: Greeting): "same" | "older" | "newer" {
  if (link > LINK_VERSION || protocol > PROTOCOL_VERSION) return "newer";
  return link === LINK_VERSION && protocol === PROTOCOL_VERSION ? "same" : "older";
}

/** Below the far home: where an install over the link goes. */
export const INSTALL_FOLDER = ".local/share/segue";

/**
 * The far command line. It holds nothing of the user's, and reads alike in sh, csh and fish. A login without a terminal
 * often has a short `PATH`, so the user's shell is asked for its own. With no link to run, it says which Node there is,
 * and runs the one line that it is sent. That line needs the marker, since what was meant for a link that crashed comes
 * to the same input.
 */
export const FAR_COMMAND = `sh -c '${[
  `link="$HOME/${INSTALL_FOLDER}/bin/segue-link"`,
  'longer() { PATH="$("$SHELL" -ilc "printenv PATH" </dev/null 2>/dev/null | tail -n 1):$PATH"; }',
  '[ -x "$link" ] || { link=segue-link; command -v $link >/dev/null || longer; }',
  'command -v "$link" >/dev/null && { "$link"; code=$?; [ $code -gt 0 ] && [ $code -lt 128 ] || exit $code; }',
  "longer",
  `echo "${MARKER} $(node --version 2>/dev/null)"`,
  `read -r mark next && [ "$mark" = ${MARKER} ] && eval "$next"`,
].join("; ")}'`;
