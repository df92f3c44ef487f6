/** The variables that name a login's agents, display and sockets. They go stale when that login ends. */
export const LOGIN_VARIABLES: string[] = (
  "SSH_AUTH_SOCK SSH_AGENT_PID SSH_CONNECTION SSH_CLIENT SSH_TTY KRB5CCNAME DISPLAY WAYLAND_DISPLAY XAUTHORITY " +
  "DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR XDG_SESSION_ID XDG_SESSION_TYPE WSL_INTEROP TMUX TMUX_PANE GIT_ASKPASS " +
  "VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE VSCODE_GIT_ASKPASS_NODE VSCODE_GIT_ASKPASS_MAIN"
).split(" ");

/** Those of them that are set. */
export type LoginVariables = Record<string, string>;

export interface Login {
  /** When its terminal opened the conversation. The latest login counts, whichever reconnects last. */
  since: number;
  variables: LoginVariables;
}

export function loginVariablesOf(env: Record<string, string | undefined>): LoginVariables {
  return Object.fromEntries(
    LOGIN_VARIABLES.flatMap((name) => (env[name] === undefined || env[name].includes("\0") ? [] : [[name, env[name]]])),
  );
}

/** An environment with this login's variables in place of its own. */
export function underLogin<Value>(env: Record<string, Value>, { variables }: Login): Record<string, Value | string> {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !LOGIN_VARIABLES.includes(name))),
    ...variables,
  };
}
