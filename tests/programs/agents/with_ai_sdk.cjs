// An AI SDK agent whose run is saved in each usual way.
const { spawnSync } = require("node:child_process");
const { writeFileSync } = require("node:fs");
const { createOpenAICompatible } = require("@ai-sdk/openai-compatible");
const ai = require("ai");

const [url, prompt, name] = process.argv.slice(2);
const schema = ai.jsonSchema({ type: "object", properties: { command: { type: "string" } }, required: ["command"] });
const execute = async ({ command }) => {
  const done = spawnSync(command, { shell: true, encoding: "utf8" });
  if (done.status) throw new Error(done.stderr);
  return done.stdout;
};
const options = {
  model: createOpenAICompatible({ name: "scripted", baseURL: `${url}/v1`, includeUsage: true })("scripted"),
  tools: { shell: { description: "Runs a shell command.", inputSchema: schema, execute } },
  stopWhen: ai.stepCountIs(20),
  prompt,
};

async function saved() {
  if (name === "ui.json") {
    let last;
    for await (last of ai.readUIMessageStream({ stream: ai.streamText(options).toUIMessageStream() }));
    return [{ id: "1", role: "user", parts: [{ type: "text", text: prompt }] }, last];
  }
  const result = await ai.generateText(options);
  const messages = [{ role: "user", content: prompt }, ...(result.responseMessages ?? result.response.messages)];
  return { "result.json": result, "steps.json": result.steps, "messages.json": messages }[name];
}

saved().then((value) => writeFileSync(name, JSON.stringify(value)));
