// An agent written with the official TypeScript SDK. It takes the binary and a
// server's URL and token, and prints what came of a workflow over each transport.
const assert = require("node:assert/strict");
const { createRequire } = require("node:module");

const [installation, binary, url, token] = process.argv.slice(2);
const sdk = (name) => createRequire(installation + "/")(`@modelcontextprotocol/sdk/client/${name}.js`);

const signedIn = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
const transports = {
  stdio: new (sdk("stdio").StdioClientTransport)({ command: binary, args: ["mcp", "--tool-prefix", "opcode."] }),
  streamable: new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL("mcp?agent_id=streamable", url), signedIn),
  sse: new (sdk("sse").SSEClientTransport)(new URL("sse", url), signedIn),
};

const definition = `
inputs:
  customer: { type: string }
  order: { type: integer, default: 9007199254740993 }
steps:
  - { id: note, action: workflow.log, params: { message: "a refund for \${{ inputs.customer }}" } }
  - id: approve
    type: reasoning
    depends_on: [note]
    config: { prompt_context: "Refund \${{ inputs.customer }}?", options: [{ id: refund }, { id: refuse }] }
outputs:
  order: "\${{ inputs.order }}"
  verdict: "\${{ steps.approve.choice }} by \${{ steps.approve.decided_by }}"
`;

async function refund(name, transport) {
  const client = new (sdk("index").Client)({ name: "agent", version: "1" });
  const errors = [];
  const completed = new Promise((resolve) => {
    client.fallbackNotificationHandler = async ({ params }) => params.data?.event_type === "workflow_completed" && resolve(params.data);
  });
  await client.connect(transport);
  client.onerror = (error) => errors.push(error); // such as a line on standard output that is no message
  const call = async (tool, args) => {
    const result = await client.callTool({ name: "opcode." + tool, arguments: args });
    assert.ok(!result.isError, result.content[0].text);
    return result;
  };

  assert.equal((await client.listTools()).tools.length, 9);
  assert.match((await client.readResource({ uri: "millrace://format" })).contents[0].text, /reasoning/);
  const mistaken = await client.callTool({ name: "opcode.define", arguments: { name, definition: "steps: [{id: a, action: fs.reed}]" } });
  assert.equal(mistaken.isError, true);
  assert.equal(mistaken.structuredContent.error.problems[0].line, 1);

  assert.deepEqual((await call("define", { name, definition, agent_id: name })).structuredContent, { name, version: "v1" });
  const run = (await call("run", { template_name: name, params: { customer: "Zoë" }, agent_id: name })).structuredContent;
  const { workflow_id, pending_decisions: [decision] } = run;
  assert.equal(run.status, "suspended");
  assert.equal(decision.context.prompt_context, "Refund Zoë?");
  const answer = { signal_type: "decision", step_id: decision.step_id, payload: { choice: decision.options[0].id }, agent_id: name };
  assert.equal((await call("signal", { workflow_id, ...answer })).structuredContent.status, "completed");
  assert.equal((await completed).workflow_id, workflow_id);
  assert.equal((await call("logs", { workflow_id, step_id: "note" })).structuredContent.lines[0].text, "a refund for Zoë");
  assert.equal((await call("diagram", { workflow_id, format: "image" })).content[0].mimeType, "image/png");

  const { text } = (await call("status", { workflow_id })).content[0]; // JSON.parse would round the order's number
  console.log(name, text.match(/"output":({.*?})/)[1]);
  assert.deepEqual(errors, []);
  await client.close();
}

(async () => {
  for (const [name, transport] of Object.entries(transports)) await refund(name, transport);
})();
