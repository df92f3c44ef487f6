import { createRoot } from "react-dom/client";
import { App } from "./app/app.tsx";
import { Attention } from "./app/attention.ts";
import { Router } from "./app/router.ts";
import { Credential } from "./connection/credential.ts";
import { Outbox } from "./connection/outbox.ts";
import { Server } from "./connection/server.ts";

const credential = new Credential();
const server = new Server(credential);
const root = document.getElementById("app");
if (root) {
  createRoot(root).render(
    <App
      credential={credential}
      server={server}
      outbox={new Outbox(server)}
      router={new Router()}
      attention={new Attention()}
    />,
  );
}
