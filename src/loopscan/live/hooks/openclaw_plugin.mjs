// Written by `loopscan hook openclaw --install`. It hands each tool call to loopscan's guard.
import { execFile } from "node:child_process";

const [program, ...args] = ["loopscan", "hook", "openclaw"];

// OpenClaw blocks a call whose handler throws or hangs, so every failure must become an empty answer.
const ask = (event, { sessionId, sessionKey, runId }) =>
  new Promise((resolve) => {
    const input = JSON.stringify({ sessionId, sessionKey, runId, ...event });
    const child = execFile(program, args, { timeout: 5000, killSignal: "SIGKILL" }, (_, out) => resolve(out));
    child.stdin.on("error", () => {}).end(input);
  })
    .then(JSON.parse)
    .catch(() => ({}));

export default {
  id: "loopscan",
  name: "loopscan",
  register(api) {
    const refused = new Map();
    const logged = (answer) => (answer.systemMessage && api.logger.warn(answer.systemMessage), answer);

    api.on("before_tool_call", async ({ toolName, params, toolCallId }, context) => {
      const { block, blockReason, terminate } = logged(await ask({ toolName, params }, context));
      if (!block) return;
      refused.set(toolCallId, { terminate });
      return { block, blockReason };
    });

    api.registerAgentToolResultMiddleware(
      async ({ toolName, args: params, toolCallId, isError, result }, context) => {
        const { note, terminate } =
          refused.get(toolCallId) ?? logged(await ask({ toolName, params, isError, result }, context));
        refused.delete(toolCallId);
        if (!note && !terminate) return;
        const content = note ? [...result.content, { type: "text", text: note }] : result.content;
        return { result: { ...result, content, ...(terminate && { terminate }) } };
      },
      { runtimes: ["openclaw", "codex"] },
    );
  },
};
