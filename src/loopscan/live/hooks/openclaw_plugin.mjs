// Written by `loopscan hook openclaw --install`. It hands each tool call to loopscan's guard.
import { execFile } from "node:child_process";

const [program, ...args] = ["loopscan", "hook", "openclaw"];

export default {
  id: "loopscan",
  name: "loopscan",
  register(api) {
    // OpenClaw blocks a call whose handler throws or hangs, so every failure must become an empty answer.
    const ask = (event, { sessionId, sessionKey, runId }) =>
      new Promise((resolve) => {
        const input = JSON.stringify({ sessionId, sessionKey, runId, ...event });
        const child = execFile(program, args, { timeout: 5000, killSignal: "SIGKILL" }, (_, out) => resolve(out));
        child.stdin.on("error", () => {}).end(input);
      })
        .then(async (out) => {
          const answer = JSON.parse(out);
          const report = answer.systemMessage ?? (answer.terminate && (answer.blockReason ?? answer.note));
          if (report) api.logger.warn(report);
          if (answer.terminate) await abort(sessionId).catch((error) => api.logger.warn(`cannot end the run: ${error}`));
          return answer;
        })
        .catch(() => ({}));
    const abort = async (id) => (await import("openclaw/plugin-sdk/agent-harness")).abortAgentHarnessRun(id);
    const begun = new Set();

    api.on("before_tool_call", async ({ toolName, params, toolCallId }, context) => {
      begun.add(toolCallId);
      const { block, blockReason } = await ask({ toolName, params }, context);
      if (block) return { block, blockReason };
    });

    api.registerAgentToolResultMiddleware(
      async ({ toolName, args: params, isError, result }, context) => {
        const { note } = await ask({ toolName, params, isError, result }, context);
        if (note) return { result: { ...result, content: [...result.content, { type: "text", text: note }] } };
      },
      { runtimes: ["openclaw", "codex"] },
    );

    // A call to a missing tool, or with bad arguments, shows only here, where no warning can be added.
    api.on("after_tool_call", async ({ toolName, params, toolCallId, error }, context) => {
      if (!begun.delete(toolCallId) && error) await ask({ toolName, params, error }, context);
    });
  },
};
