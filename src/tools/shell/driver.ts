import { RUN_SCRIPT } from "../guard.ts";

/** The descriptor on which bash reads commands and writes reports. High, since commands use the low ones. */
export const CHANNEL = 201;
const OUTPUT = 202;

/**
 * Node's pipes are sockets, on which `> /dev/stderr` fails, so `cat` puts a real pipe in between.
 * `cat` is started before the `exec`, so that a bare `wait` does not wait for it.
 */
export const LAUNCHER = `set +o posix
exec ${CHANNEL}<&3 3<&-
exec > >(exec cat ${CHANNEL}<&-) 2>&1
exec "$BASH" --norc -c '${RUN_SCRIPT}' bash`;

/**
 * Runs before each command once an interrupt has come. It leaves functions and sourced files, then every loop
 * but the outermost, which is the driver's. Under `extdebug`, its failure also skips the command itself.
 */
const UNWIND = `{ if [[ $BASH_COMMAND == __segue_next ]]; then builtin trap - DEBUG; builtin shopt -u extdebug; builtin set +T;
  elif [[ -n \${FUNCNAME-}\${BASH_SOURCE-} ]]; then builtin return 2;
  else ! builtin continue 9999; fi; } 2>/dev/null`;

/** Under `set -e`, it lets an interrupt's trap run before the ended child makes bash exit. As `trap -p` prints it. */
export const ERROR_TRAP = "trap -- '{ builtin :; } 2>/dev/null' ERR";

/**
 * The loop that bash runs, in what bash 3.2 has. SEGUE_MARK ends a command's output.
 * A report is four fields, each ended by NUL: what the command wrote to the channel, its status, the cwd, the exports.
 * A request is two: a directory and a command. If the directory was made again, the shell moves into the new one.
 * A subshell gets the unwinding trap only under `set -T`, which `extdebug` does not imply in bash 3.2.
 * The driver is all one line, so that bash counts a command's lines from 1 in its messages.
 */
export const DRIVER = `
__segue_mark=$SEGUE_MARK __segue_running= __segue_unwind='${UNWIND}';
unset SEGUE_SCRIPT SEGUE_MARK;
exec ${OUTPUT}>&1;
__segue_report() {
  builtin printf '\\0%s\\0' "$1";
  builtin pwd -P;
  builtin printf '\\0';
  builtin export -p;
  builtin printf '\\0';
  builtin printf '\\036%s' "$__segue_mark" >&${OUTPUT};
} >&${CHANNEL} 2>/dev/null;
__segue_next() {
  builtin local status=$? TMOUT=0;
  __segue_running=;
  builtin set +aeuvx;
  __segue_report "$status";
  IFS= builtin read -r -d '' -u ${CHANNEL} __segue_directory || builtin exit;
  IFS= builtin read -r -d '' -u ${CHANNEL} __segue_command || builtin exit;
  [[ . -ef $__segue_directory ]] || builtin cd -- "$__segue_directory";
  __segue_running=1;
};
trap '{ __segue_status=$?; builtin trap - DEBUG; __segue_report "exit $__segue_status"; } 2>/dev/null' EXIT;
trap '{ if [[ -n $__segue_running ]]; then builtin set +e; builtin shopt -s extdebug; builtin set -T;
  builtin trap "$__segue_unwind" DEBUG; fi; } 2>/dev/null' USR1;
${ERROR_TRAP};
while { __segue_next; } 2>/dev/null; do
  for __segue_once in 1; do builtin eval -- "$__segue_command" </dev/null >&${OUTPUT} 2>&1; done;
done
`.replaceAll(/\n */g, " ");
