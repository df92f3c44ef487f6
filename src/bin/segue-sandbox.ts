import { serveHost } from "../tools/sandbox/inside.ts";

serveHost();
