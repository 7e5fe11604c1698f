import * as z from 'zod';
import { policySchema } from '../policy/schema.ts';
import { VERSION } from '../version.ts';
import { policyOrTextSchema } from './operations/policies.ts';
import { inputSchemaOf, OPERATION_NAMES, type OperationName } from './perform.ts';
import { READS } from './rights.ts';

const failureSchema = z.object({
  error: z.object({ code: z.string(), message: z.string(), fix: z.string(), retriable: z.boolean() }),
});

/** What a caller sends, before defaults and transforms. Checks that are written as code do not show. */
function jsonSchemaOf(schema: z.ZodType): object {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // Its check is code, and it would otherwise show as anything at all.
      if (zodSchema === policyOrTextSchema.in)
        Object.assign(jsonSchema, jsonSchemaOf(z.union([z.string(), policySchema])));
    },
  });
  return json;
}

const asJson = (schema: z.ZodType) => ({ 'application/json': { schema: jsonSchemaOf(schema) } });

function describe(name: OperationName) {
  return {
    operationId: name,
    tags: [name.split('.')[0]],
    'x-read-only': READS.some((read) => read === name),
    requestBody: { required: true, content: asJson(inputSchemaOf(name)) },
    responses: {
      200: { $ref: '#/components/responses/Result' },
      default: { $ref: '#/components/responses/Failure' },
    },
  };
}

/** The admin API, made from the schemas that check its input. */
export const openApiDocument = () => ({
  openapi: '3.1.0',
  info: { title: 'Standin admin API', version: VERSION, license: { name: 'Apache-2.0', identifier: 'Apache-2.0' } },
  security: [{ adminToken: [] }],
  paths: Object.fromEntries(OPERATION_NAMES.toSorted().map((name) => [`/admin/${name}`, { post: describe(name) }])),
  components: {
    securitySchemes: { adminToken: { type: 'http', scheme: 'bearer', description: 'From `standin admin token`.' } },
    responses: {
      Result: { description: "The operation's result.", content: asJson(z.looseObject({})) },
      Failure: { description: 'What went wrong, and what to do next.', content: asJson(failureSchema) },
    },
  },
});
