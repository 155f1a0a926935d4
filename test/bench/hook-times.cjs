// Loaded into pawl, to note when each hook's command began and ended, and whether it failed.
const { subscribe } = require("node:diagnostics_channel");
const { appendFileSync } = require("node:fs");

subscribe("http.client.request.start", ({ request }) => {
  const [, pod] = /\/pods\/([^/]+)\/exec\?/.exec(request.path) ?? [];
  if (!pod) return;
  const run = { pod, began: Date.now(), failed: false };
  request.once("upgrade", (_response, socket, head) => {
    const read = (data) => {
      run.failed ||= data.includes('"status":"Failure"');
    };
    read(head);
    socket.on("data", read).once("close", () => {
      appendFileSync(process.env.BENCH_HOOK_TIMES, `${JSON.stringify({ ...run, ended: Date.now() })}\n`);
    });
  });
});
