// All of the SDK that runs. The build bundles this file apart, so that a start with no MCP server pays nothing for it.
export {
  Client,
  ProtocolError,
  ReadBuffer,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  serializeMessage,
} from "@modelcontextprotocol/client";
