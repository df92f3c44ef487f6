import * as z from "zod/mini";
import { build } from "../../protocol/build.ts";
import { AUTH_COOKIE } from "../guards.ts";
import type { Route } from "./route.ts";

const failure = { type: "object", required: ["error"], properties: { error: { type: "string" } } };

export function describeRoutes(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "segue-server", version: build.version, description: "The part of gptme's API that Segue serves." },
    security: [{ bearer: [] }, { cookie: [] }, { query: [] }],
    paths,
    components: {
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        cookie: { type: "apiKey", in: "cookie", name: AUTH_COOKIE },
        query: { type: "apiKey", in: "query", name: "token" },
      },
      responses: { failure: { description: "A refusal", content: { "application/json": { schema: failure } } } },
    },
  };
}

function operationOf({ path, summary, open, tagged, query, body, produces = "application/json" }: Route): object {
  const { properties = {}, required = [] } = query ? jsonSchemaOf(query) : {};
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => name);
  return {
    summary,
    security: open ? [] : undefined,
    parameters: [
      ...inPath.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: "query",
        required: required.includes(name),
        schema,
      })),
    ],
    requestBody: body && { content: { "application/json": { schema: jsonSchemaOf(body) } } },
    responses: {
      200: { description: "Done", content: { [produces]: {} } },
      304: tagged ? { description: "The ETag in If-None-Match is current" } : undefined,
      default: { $ref: "#/components/responses/failure" },
    },
  };
}

function jsonSchemaOf(schema: z.ZodMiniType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...described } = z.toJSONSchema(schema, { io: "input" });
  return described;
}
