import { anthropic } from "./anthropic.ts";
import { azure } from "./azure.ts";
import { deepseek } from "./deepseek.ts";
import { gemini } from "./gemini.ts";
import { groq } from "./groq.ts";
import { local } from "./local.ts";
import { mistral } from "./mistral.ts";
import { moonshot } from "./moonshot.ts";
import { nvidia } from "./nvidia.ts";
import { openai } from "./openai.ts";
import { openrouter } from "./openrouter.ts";
import type { Provider } from "./provider.ts";
import { requesty } from "./requesty.ts";
import { xai } from "./xai.ts";

/** With no model set, the first that has a key is used. */
export const providers: readonly Provider[] = [
  anthropic,
  openai,
  openrouter,
  gemini,
  deepseek,
  groq,
  xai,
  local,
  azure,
  mistral,
  moonshot,
  nvidia,
  requesty,
];
