import { parentPort, workerData } from "node:worker_threads";
import { doChore } from "../tools/worker/chores.ts";

void doChore(workerData).then((outcome) => parentPort?.postMessage(outcome));
