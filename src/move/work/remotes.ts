import type { GitConfig } from "./git.ts";

/** A remote's address without its credentials. `null` for one that names a program, or means nothing elsewhere. */
export function portableUrl(url: string): string | null {
  if (/\p{Cc}|^[\w+.-]*::/u.test(url)) return null;
  const [, scheme, login = "", place = ""] = /^([\w+]+):\/\/(?:(.*)@)?([^?#]*)/.exec(url) ?? [];
  if (!scheme) return /^(\/|(\w[\w.-]*@)?\w[\w.-]*:[^@]*$)/.test(url) ? url : null;
  if (scheme === "file") return url;
  if (!/^(https?|git|ssh|git\+ssh)$/.test(scheme) || !/^[\w[]/.test(place)) return null;
  // Over HTTP the user's name is often the token.
  const user = scheme.endsWith("ssh") ? /^\w[\w.-]*/.exec(login)?.[0] : undefined;
  return `${scheme}://${user ? `${user}@` : ""}${place}`;
}

/** Whether two addresses lead to one repository, by whichever protocol. */
export function isSameRemote(one: string, other: string): boolean {
  const bare = (url: string): string =>
    url
      .replace(/^([\w+]+:\/\/)?(.*@)?/, "")
      .replace(/:(\d+\/|\/)?/, "/")
      .replace(/(\.git)?\/*$/, "");
  return bare(one) === bare(other);
}

export function remotesIn(config: GitConfig): [name: string, url: string][] {
  return [...config].flatMap(([key, url]) => {
    const name = /^remote\.(.+)\.url$/.exec(key)?.[1];
    return name ? [[name, url]] : [];
  });
}
