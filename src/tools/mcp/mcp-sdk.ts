// All of the SDK that runs. This file is a bundle of its own, so that a start with no MCP server pays nothing for it.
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
