import { createRoot } from "react-dom/client";
import { App } from "./app/app.tsx";
import { Attention } from "./app/attention.ts";
import { Router } from "./app/router.ts";
import { Credential } from "./connection/credential.ts";
import { Server } from "./connection/server.ts";

const credential = new Credential();
const root = document.getElementById("app");
if (root) {
  createRoot(root).render(
    <App credential={credential} server={new Server(credential)} router={new Router()} attention={new Attention()} />,
  );
}
