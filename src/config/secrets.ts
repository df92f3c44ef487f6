import { canonical } from "./paths.ts";

const SECRET_PATHS = [
  /(^|\/)(\.env(\.[^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)$/,
  /(^|\/)(\.netrc|_netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials|\.vault-token)$/,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/,
  /\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)$/,
  /(^|\/)\.?(credentials|secrets?|client_secret[^/]*|service[-_]account[^/]*)\.(json|ya?ml|toml|ini)$/,
  /(^|\/)(\.ssh|\.aws|\.gnupg|\.kube|\.azure|\.config\/(gcloud|gh))\//,
  /(^|\/)(\.docker\/config\.json|gptme\/(config(\.local)?\.toml|server-token)|gptme\.local\.toml)$/,
];
const HOLDS_NO_VALUES = /[._-](example|sample|template|dist|defaults|pub)(\.env)?$/;

/** Whether a file of this name usually holds keys. */
export function isSecretName(path: string): boolean {
  const name = path.toLowerCase();
  return !HOLDS_NO_VALUES.test(name) && SECRET_PATHS.some((pattern) => pattern.test(name));
}

/** The same for an absolute path, which may be a link to such a file. */
export function holdsSecrets(path: string): boolean {
  return isSecretName(path) || isSecretName(canonical(path));
}
