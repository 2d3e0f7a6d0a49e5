// Answers as the Go tests' echo does. Arguments: the port, and limiterd's address.
import { createRequire } from "node:module";
import { limiterd } from "./limiterd.mjs";

const app = createRequire(import.meta.url)("express")();
app.use(limiterd({ address: process.argv[3], timeout: 80 }));
app.use(async (request, response) => {
  if (request.path === "/raw") {
    const saw = request.rawHeaders.includes("customer:forged") ? "forged" : "nothing";
    return response.writeHead(200, ["Cache-Control", "public", "App-Saw-Raw", saw]).end();
  }
  let size = 0;
  for await (const chunk of request) size += chunk.length;
  if (request.get("X-Limiterd-Identity")) response.set("App-Saw-Identity", request.get("X-Limiterd-Identity"));
  if (request.get("Answer-Cache-Control")) response.set("Cache-Control", request.get("Answer-Cache-Control"));
  response.status(request.path === "/forbidden" ? 403 : 200).send(`app: ${request.method} ${request.originalUrl} ${size}`);
});
app.listen(Number(process.argv[2]), "127.0.0.1");
