export { runDetached as main, startHost } from "../../host/start.ts";
