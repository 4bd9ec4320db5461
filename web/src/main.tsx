import "./theme.css";
import { createRoot } from "react-dom/client";
import { firstReads } from "./data/head-start.ts";
import { App } from "./shell/App.tsx";

/** Drawing an empty screen first would only delay the full one, unless the server is slow. */
const patienceMs = 100;

const root = createRoot(document.getElementById("root") as HTMLElement);
const patience = new Promise((resolve) => setTimeout(resolve, patienceMs));
void Promise.race([firstReads, patience]).then(() => root.render(<App />));
