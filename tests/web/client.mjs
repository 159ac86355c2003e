// Drives the daemon with the official TypeScript client, and prints what it was told.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const transports = { mcp: StreamableHTTPClientTransport, sse: SSEClientTransport };
const told = {};
for (const [path, Transport] of Object.entries(transports)) {
  const client = new Client({ name: `typescript-${path}`, version: "1" });
  await client.connect(new Transport(new URL(`${process.env.BACKLINE_URL}/${path}`)));
  const { resources } = await client.listResources();
  const checkpoint = { name: "create_checkpoint", arguments: { name: `by ${path}` } };
  told[path] = {
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    resource: (await client.readResource({ uri: resources[0].uri })).contents[0].text,
    made: await client.callTool(checkpoint),
    refused: await client.callTool(checkpoint),
  };
  await client.close();
}
console.log(JSON.stringify(told));
